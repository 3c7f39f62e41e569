"""`capstext.train` and `capstext.load`."""

import math
import os
import time
from collections.abc import Mapping, Sequence
from typing import Any

from capstext.config import Task
from capstext.data.corpus import read_options, task_of
from capstext.errors import CapstextError, first_line, naming_missing_packages
from capstext.inference.model import Model
from capstext.inference.recall import reading_hints
from capstext.presets import continued_settings, create_config, gather_settings
from capstext.storage.bundle import Bundle
from capstext.storage.folder import as_path, check_target, damaged, write_model
from capstext.storage.places import open_model

PathLike = str | os.PathLike[str]


@naming_missing_packages()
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
    teacher: PathLike | Model | None = None,
    unlabelled: Any = None,
    init: PathLike | Model | None = None,
    resume: bool = False,
    time_limit: float | None = None,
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
    `preset`, `arch`, `vectors` and `seed` override both. `teacher` and `init` are models or their
    folders, and `unlabelled` is a path or a list of inputs.
    """
    from capstext.formats.labelled import read_corpus
    from capstext.inference.unlabelled import read_unlabelled

    end = _end_of(time_limit)
    if resume and out is None:
        raise CapstextError("resume needs out, beside which checkpoints are kept.")
    if unlabelled is not None and teacher is None:
        raise CapstextError("--unlabelled needs a --teacher to label it.")
    if dev is not None and folds is not None:
        raise CapstextError("--dev and --folds are two ways to score a model. Choose one.")
    if not isinstance(set, Mapping | None):
        raise CapstextError(f'set takes a dictionary, such as {{"epochs": 10}}, not {set!r}.')
    if out is not None:
        check_target(as_path(out))
        if _is_within(out, teacher):
            raise CapstextError("--out would replace the teacher. Choose another folder.")
        if time_limit and _is_within(out, init):
            raise CapstextError(
                "A run cut short by --time-limit would replace the --init model, and could not be "
                "resumed without it. Choose another folder for --out."
            )
    source = os.fspath(vectors) if isinstance(vectors, os.PathLike) else vectors
    config = None if config is None else as_path(config)
    settings = gather_settings(config, set, preset=preset, arch=arch, vectors=source, seed=seed)

    options = read_options(
        task, text_column, label_column, tag_column, sheet, encoding, label_separator
    )
    start, teaching = (None if each is None else _bundle_of(each) for each in (init, teacher))
    hints = reading_hints(start.manifest) if start else None
    corpus = read_corpus(data, labels, options=options, hints=hints)
    settings = continued_settings(start.manifest.config, settings) if start else settings
    checked = create_config(task_of(corpus), settings)
    if teaching and checked.preset != "fast":
        raise CapstextError(f"--teacher trains a model of the fast preset, not {checked.preset}.")
    if checked.teacher_copies is not None and not teaching:
        raise CapstextError("teacher_copies needs --teacher.")
    extra = [] if unlabelled is None else read_unlabelled(unlabelled, corpus, options)
    if dev is not None:
        pair = dev if isinstance(dev, tuple | list) and len(dev) == 2 else (dev, None)
        dev = read_corpus(*pair, options=options, hints=corpus.layout)

    # Importing torch takes seconds, so the user's mistakes are reported before it.
    from capstext.training.checkpoints import discard_checkpoints
    from capstext.training.devices import find_device
    from capstext.training.distillation.teaching import Teacher
    from capstext.training.workflow import Run, train_bundle

    folder = None if out is None else as_path(out)
    run = Run(Teacher(teaching, extra) if teaching else None, start, folder, resume, end)
    bundle = train_bundle(
        corpus, checked, dev=dev, folds=folds, device=find_device(device), run=run
    )
    if folder:
        write_model(bundle, folder)
        if not bundle.manifest.cut_short:
            discard_checkpoints(folder)
    return Model(bundle)


def _end_of(time_limit: float | None) -> float | None:
    if time_limit is None:
        return None
    if not isinstance(time_limit, int | float) or not 0 < time_limit < math.inf:
        raise CapstextError(f"--time-limit takes a number of seconds above 0, not {time_limit!r}.")
    return time.time() + time_limit


def _is_within(out: PathLike, model: PathLike | Model | None) -> bool:
    is_path = isinstance(model, str | os.PathLike)
    return is_path and as_path(out).resolve().is_relative_to(as_path(model).resolve())


def _bundle_of(model: PathLike | Model) -> Bundle:
    return model._bundle if isinstance(model, Model) else open_model(model)


def load(folder: PathLike, *, threads: int = 1) -> Model:
    """Open a model's folder, or `hf:OWNER/NAME`. `threads` is how many each call to it may use."""
    if not isinstance(threads, int) or threads < 1:
        raise CapstextError(f"threads must be 1 or more, not {threads!r}.")
    bundle = open_model(folder)
    try:
        model = Model(bundle, threads)
        model.predict(["a"])
    except (CapstextError, ImportError):
        raise
    except Exception as error:  # its files pass their checksums, but do not belong together
        raise damaged(folder, f"its parts do not fit ({first_line(error)})") from error
    return model
