"""`capstext.train`, `load`, `audit` and `curve`."""

import inspect
import math
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from capstext.config import Task
from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.data.read_options import read_options
from capstext.data.values import plain
from capstext.errors import CapstextError, naming_missing_packages
from capstext.inference.model import Model, pipeline_of
from capstext.inference.pipeline import Pipeline, reading_hints
from capstext.paths import as_path
from capstext.runtime.keywords import naming_also, naming_keywords
from capstext.storage.bundle import Bundle
from capstext.storage.folder import check_target, write_model
from capstext.storage.places import open_model

if TYPE_CHECKING:
    from capstext.labelling.audit import Audit

PathLike = str | os.PathLike[str]


@naming_keywords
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
    restart: bool = False,
    time_limit: float | None = None,
    task: Task | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    tag_column: str | Sequence[str] | None = None,
    label_separator: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    weights: Any = None,
    weight_column: str | None = None,
) -> Model:
    """Train a classifier or a tagger. The keywords are the options of `capstext train`.

    `data` is a path or a data frame, or with `labels` a list of texts or of token lists. `dev` is
    a path, a data frame or an (inputs, labels) pair. `set` overrides the TOML file `config`, and
    `preset`, `arch`, `vectors` and `seed` override both. `teacher` and `init` are models or their
    folders, and `unlabelled` is a path or a list of inputs. `weights` has one for each example.
    """
    from capstext.families.settings import gather_settings
    from capstext.formats.labelled import as_pair, read_corpus
    from capstext.formats.unlabelled import read_unlabelled
    from capstext.training.checkpoints import (
        check_no_checkpoint,
        discard_checkpoints,
        read_unfinished_run,
    )
    from capstext.training.job import Job, RunOptions
    from capstext.training.train import train_model

    deadline = _deadline_of(time_limit)
    if resume and out is None:
        raise CapstextError("--resume needs --out, beside which checkpoints are kept.")
    if resume and restart:
        raise CapstextError("--resume goes on from a checkpoint, and --restart discards it.")
    if dev is not None and folds is not None:
        raise CapstextError("--dev and --folds are two ways to score a model. Choose one.")
    _check_settings(set)
    if out is not None:
        check_target(as_path(out))
        if not (resume or restart):
            check_no_checkpoint(as_path(out))
        if _is_within(out, teacher):
            raise CapstextError("--out would replace the teacher. Choose another folder.")
        if time_limit and _is_within(out, init):
            raise CapstextError(
                "A run cut short by --time-limit would replace the --init model, and could not be "
                "resumed without it. Choose another folder for --out."
            )
    source = os.fspath(vectors) if isinstance(vectors, os.PathLike) else vectors
    config = None if config is None else as_path(config)
    given = gather_settings(config, set, preset=preset, arch=arch, vectors=source, seed=seed)

    options = read_options(
        task,
        text_column,
        label_column,
        tag_column,
        sheet,
        encoding,
        label_separator,
        weight_column,
        input_format=input_format,
    )
    init_model, teaching = (None if each is None else _bundle_of(each) for each in (init, teacher))
    hints = reading_hints(init_model.manifest) if init_model else None
    corpus = read_corpus(data, labels, options=options, hints=hints, weights=weights)
    extra = []
    if unlabelled is not None:
        from capstext.training.components.segmenter.trainer import learn_segmenter

        extra = read_unlabelled(unlabelled, corpus, options, learn_segmenter(corpus))
    if dev is not None:
        pair = as_pair(dev)
        dev = read_corpus(*pair, options=replace(options, weight_column=None), hints=corpus.layout)
    job = Job(
        corpus=corpus,
        settings=given,
        dev=dev,
        folds=folds,
        teacher=teaching,
        unlabelled=extra,
        init_model=init_model,
    )
    folder = None if out is None else as_path(out)
    if folder and restart:
        discard_checkpoints(folder)
    if folder and resume:
        job = replace(job, resumed=read_unfinished_run(folder, job.chosen_settings))
    bundle = train_model(job, RunOptions(device=device, out=folder, deadline=deadline))
    if folder:
        write_model(bundle, folder)
        if not bundle.manifest.cut_short:
            discard_checkpoints(folder)
    return Model(bundle)


def _deadline_of(time_limit: float | None) -> float | None:
    if time_limit is None:
        return None
    if (
        not isinstance(time_limit := plain(time_limit), int | float)
        or not 0 < time_limit < math.inf
    ):
        raise CapstextError(f"--time-limit takes a number of seconds above 0, not {time_limit!r}.")
    return time.time() + time_limit


def _is_within(out: PathLike, model: PathLike | Model | None) -> bool:
    is_path = isinstance(model, str | os.PathLike)
    return is_path and as_path(out).resolve().is_relative_to(as_path(model).resolve())


def _bundle_of(model: PathLike | Model) -> Bundle:
    return pipeline_of(model).bundle if isinstance(model, Model) else open_model(model)


@naming_also(inspect.signature(read_options).parameters)
@naming_missing_packages()
def audit(
    data: Any,
    labels: Any = None,
    *,
    preset: str | None = None,
    seed: int | None = None,
    set: Mapping[str, Any] | None = None,
    **reading: Any,
) -> "Audit":
    """List the examples whose label is probably wrong, worst first.

    The arguments are `train`'s, and `reading` takes its keywords from `task` to `input_format`.
    Each item has the JSON fields of `capstext audit`, as attributes and as keys. The list also has
    `conflicts`, for copies with different labels, and `pairs`, for labels that look alike.
    """
    from capstext.labelling.audit import audit_corpus

    return audit_corpus(*_to_judge(data, labels, reading, set, preset=preset, seed=seed))


@naming_also(inspect.signature(read_options).parameters)
@naming_missing_packages()
def curve(
    data: Any,
    labels: Any = None,
    *,
    preset: str | None = None,
    seed: int | None = None,
    set: Mapping[str, Any] | None = None,
    **reading: Any,
) -> Entry:
    """Score models on growing parts of the data, to see whether more labels would help.

    The arguments are `audit`'s. The result has the JSON fields of `capstext curve`, such as
    `points` and `advice`, as attributes and as keys.
    """
    from capstext.labelling.curve import curve_of

    return curve_of(*_to_judge(data, labels, reading, set, preset=preset, seed=seed))


def _to_judge(
    data: Any, labels: Any, reading: Mapping[str, Any], set: Any, **options: Any
) -> tuple[Corpus, dict[str, Any]]:
    from capstext.families.settings import gather_settings
    from capstext.formats.labelled import read_corpus

    unset: Any = dict.fromkeys(inspect.signature(read_options).parameters)
    if unknown := [name for name in reading if name not in unset or name == "weight_column"]:
        raise CapstextError(f"There is no keyword {unknown[0]!r}. Settings go in set={{...}}.")
    _check_settings(set)
    corpus = read_corpus(data, labels, options=read_options(**{**unset, **reading}))
    return corpus, gather_settings(None, set, **options)


def _check_settings(set: object) -> None:
    if not isinstance(set, Mapping | None):
        raise CapstextError(f'set takes a dictionary, such as {{"epochs": 10}}, not {set!r}.')


@naming_keywords
def load(folder: PathLike, *, threads: int = 1) -> Model:
    """Open a model's folder, or `hf:OWNER/NAME`. `threads` is how many each call to it may use."""
    if not isinstance(threads := plain(threads), int) or threads < 1:
        raise CapstextError(f"threads must be 1 or more, not {threads!r}.")
    return Model(Pipeline.open(folder, threads))
