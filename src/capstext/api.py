"""`capstext.train` and `capstext.load`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from capstext.config import Task
from capstext.data.corpus import read_options, task_of
from capstext.errors import CapstextError
from capstext.inference.model import Model
from capstext.presets import create_config, gather_settings
from capstext.storage.folder import as_path, check_target, read_model

PathLike = str | os.PathLike[str]


def train(
    data: Any,
    labels: Any = None,
    *,
    out: PathLike | None = None,
    dev: Any = None,
    folds: int | None = None,
    preset: str | None = None,
    arch: str | None = None,
    vectors: PathLike | None = None,
    seed: int | None = None,
    device: str = "cpu",
    config: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    task: Task | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    tag_column: str | Sequence[str] | None = None,
    label_separator: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Model:
    """Train a classifier or a tagger. The keywords are the options of `capstext train`.

    `data` is a path or a data frame, or with `labels` a list of texts or of token lists. `dev` is
    a path, a data frame or an (inputs, labels) pair. `set` overrides the TOML file `config`, and
    `preset`, `arch`, `vectors` and `seed` override both.
    """
    from capstext.data.labelled import read_corpus

    if dev is not None and folds is not None:
        raise CapstextError("--dev and --folds are two ways to score a model. Choose one.")
    if not isinstance(set, Mapping | None):
        raise CapstextError(f'set takes a dictionary, such as {{"epochs": 10}}, not {set!r}.')
    if out is not None:
        check_target(as_path(out))
    source = os.fspath(vectors) if isinstance(vectors, os.PathLike) else vectors
    config = None if config is None else as_path(config)
    settings = gather_settings(config, set, preset=preset, arch=arch, vectors=source, seed=seed)

    options = read_options(
        task, text_column, label_column, tag_column, sheet, encoding, label_separator
    )
    corpus = read_corpus(data, labels, options=options)
    checked = create_config(task_of(corpus), settings)
    if dev is not None:
        pair = dev if isinstance(dev, tuple | list) and len(dev) == 2 else (dev, None)
        dev = read_corpus(*pair, options=options, hints=corpus.layout)

    # Importing torch takes seconds, so the user's mistakes are reported before it.
    from capstext.training.devices import find_device
    from capstext.training.workflow import train_bundle

    model = Model(train_bundle(corpus, checked, dev=dev, folds=folds, device=find_device(device)))
    if out is not None:
        model.save(out)
    return model


def load(folder: PathLike, *, threads: int = 1) -> Model:
    """Open a saved model. `threads` is how many each call to it may use."""
    if not isinstance(threads, int) or threads < 1:
        raise CapstextError(f"threads must be 1 or more, not {threads!r}.")
    return Model(read_model(as_path(folder)), threads)
