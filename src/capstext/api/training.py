"""`capstext.train`.

It imports the readers and the training code only when called, since prediction needs neither.
"""

import math
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from capstext.api.settings import given_settings
from capstext.data.read_options import UsersTask, read_options
from capstext.data.user_types import (
    ColumnName,
    FilePath,
    LabelDescriptions,
    Labels,
    TextData,
    Texts,
)
from capstext.data.values import plain
from capstext.display.notices import shown_if_watched
from capstext.errors import CapstextError, naming_missing_packages
from capstext.inference.model import Model, pipeline_of
from capstext.inference.scores import training_summary
from capstext.paths import as_path
from capstext.runtime.keywords import naming_keywords
from capstext.storage.bundle import Bundle
from capstext.storage.folder import check_target, write_model
from capstext.storage.places import open_model

if TYPE_CHECKING:
    from capstext.training.job import Job, RunOptions

DevData = TextData | tuple[Texts, Labels]


@naming_keywords
@naming_missing_packages()
def train(
    data: TextData,
    labels: Labels | None = None,
    *,
    out: FilePath | None = None,
    descriptions: LabelDescriptions | None = None,
    dev: DevData | None = None,
    folds: int | None = None,
    preset: str | None = None,
    arch: str | None = None,
    vectors: FilePath | None = None,
    seed: int | None = None,
    device: str = "cpu",
    config: FilePath | None = None,
    set: Mapping[str, object] | None = None,
    teacher: FilePath | Model | None = None,
    unlabelled: FilePath | Texts | None = None,
    init: FilePath | Model | None = None,
    resume: bool = False,
    restart: bool = False,
    time_limit: float | None = None,
    task: UsersTask | None = None,
    text_column: ColumnName | Sequence[ColumnName] | None = None,
    feature_column: ColumnName | Sequence[ColumnName] | None = None,
    label_column: ColumnName | Sequence[ColumnName] | None = None,
    tag_column: ColumnName | Sequence[ColumnName] | None = None,
    label_separator: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    weights: Iterable[float] | None = None,
    weight_column: ColumnName | None = None,
    quiet: bool = False,
) -> Model:
    """Train a classifier or a tagger. Whatever is left out is chosen from the data.

    Args:
        data: A path, several paths or a table. With `labels`, texts or token lists.
        labels: A label, or a list of labels or tags, for each example.
        out: A folder to save the model in. Checkpoints are kept beside it meanwhile.
        descriptions: What each label means, as in {"refund": "Wants money back"}; or a list of
            labels, a table or a path. `data` then needs no labels, and any that it has add to it.
        dev: Data to score on: a path, a table or an (inputs, labels) pair. By default, some of
            `data` is held out.
        folds: Score by cross-validation with this many folds, in place of `dev`.
        preset: "fast", "few-shot", "accurate" or "paper". The default, "auto", chooses.
        arch: The network, such as "capsule" or "cnn".
        vectors: Pretrained word vectors: a file, a name such as "fasttext-gd", "hf:OWNER/NAME",
            or "none" to download nothing.
        seed: The seed of every random choice.
        device: "cpu", "cuda", "cuda:1" and so on, or "auto".
        config: A TOML file of settings.
        set: Settings by name, such as {"epochs": 10}. They override `config`, and `preset`,
            `arch`, `vectors` and `seed` override both.
        teacher: A model or its folder, whose probabilities the new model learns from.
        unlabelled: More text, as a path or a list, for the teacher or else "auto" to label.
        init: A model or its folder, to continue from.
        resume: Go on from the checkpoint that a stopped run left beside `out`.
        restart: Discard that checkpoint.
        time_limit: Finish in about this many seconds.
        task: "classify" for labels of whole texts, "regress" for numbers, or "tag" for a tag on
            each word.
        text_column: The column of texts or words, by name or by number from 1, or several fields.
        feature_column: A column that holds a category or a number, or several.
        label_column: The column of labels, a list of them for several targets, or "a,b" for a
            column of ones and zeros per label.
        tag_column: The column of tags, several of them, or "all".
        label_separator: What divides a text's several labels, or "none" to keep cells whole.
        sheet: The Excel sheet, or one split of a JSON file.
        encoding: The files' encoding, such as "cp1251".
        input_format: The files' format, such as "csv", "conll" or "label-studio".
        weights: How much each example counts in training.
        weight_column: The column that holds those weights.
        quiet: Show only warnings. Otherwise a notebook or a terminal also shows the columns that
            were chosen, the progress and the result.

    Returns:
        The model. Its `validation` has the held-out scores.

    Raises:
        CapstextError: For a mistake in the data or the options.

    Examples:
        From a file, with no download:

        >>> import capstext
        >>> model = capstext.train("messages.csv", vectors="none", out="my-model")
        >>> model.predict(["I forgot my password"])
        ['account']

        A tagger, from lists:

        >>> sentences = [["dogs", "bark"], ["birds", "sing"], ["old", "dogs", "sing"]] * 10
        >>> tags = [["NOUN", "VERB"], ["NOUN", "VERB"], ["ADJ", "NOUN", "VERB"]] * 10
        >>> tagger = capstext.train(sentences, tags, vectors="none", set={"holdout": 0})
        >>> tagger.predict([["birds", "bark"]])
        [['NOUN', 'VERB']]
    """
    from capstext.api.jobs import read_job, read_jobs_of_targets
    from capstext.training.job import RunOptions

    deadline = _deadline_of(time_limit)
    folder = None if out is None else as_path(out)
    _check_checkpoint(folder, resume=resume, restart=restart)
    if dev is not None and folds is not None:
        raise CapstextError("--dev and --folds are two ways to score a model. Choose one.")
    if descriptions is not None and not (teacher is None and init is None):
        raise CapstextError(
            "--descriptions trains a new model from all the texts. Leave out --init and --teacher."
        )
    if folder:
        _check_sources_are_kept(folder, teacher, init, has_time_limit=deadline is not None)
    if isinstance(vectors, os.PathLike):
        vectors = os.fspath(vectors)
    settings = given_settings(set, config, preset=preset, arch=arch, vectors=vectors, seed=seed)
    options = read_options(
        task=task,
        text_column=text_column,
        feature_column=feature_column,
        label_column=label_column,
        tag_column=tag_column,
        sheet=sheet,
        encoding=encoding,
        label_separator=label_separator,
        weight_column=weight_column,
        input_format=input_format,
    )

    init_model = _bundle_of(init)
    teacher_model = _bundle_of(teacher)
    run = RunOptions(device=device, out=folder, deadline=deadline)
    if teacher_model and teacher_model.targets:
        raise CapstextError("--teacher takes a model of one target, but this one has several.")
    with shown_if_watched(quiet=quiet) as view:
        if options.other_label_columns or (init_model and init_model.targets):
            if not (descriptions is None and teacher is None and unlabelled is None):
                raise CapstextError(
                    "--teacher, --unlabelled and --descriptions teach one target. Give "
                    "--label-column once."
                )
            jobs = read_jobs_of_targets(data, labels, dev, weights, options, init_model)
        else:
            job = read_job(
                data, labels, dev, weights, options, init_model, descriptions, unlabelled
            )
            jobs = {"": replace(job, teacher=teacher_model)}
        jobs = {name: replace(job, settings=settings, folds=folds) for name, job in jobs.items()}
        bundle = _run(jobs, run, init_model, resume=resume, restart=restart)
        for line in training_summary(bundle):
            view.tell(line)
    return Model(bundle)


def _deadline_of(time_limit: float | None) -> float | None:
    if time_limit is None:
        return None
    seconds = plain(time_limit)
    if not isinstance(seconds, int | float) or not 0 < seconds < math.inf:
        raise CapstextError(f"--time-limit takes a number of seconds above 0, not {seconds!r}.")
    return time.time() + seconds


def _check_checkpoint(folder: Path | None, *, resume: bool, restart: bool) -> None:
    """Check that the folder can take a model, and that no checkpoint would be lost unasked."""
    from capstext.training.checkpoints import check_no_checkpoint

    if resume and folder is None:
        raise CapstextError("--resume needs --out, beside which checkpoints are kept.")
    if resume and restart:
        raise CapstextError("--resume goes on from a checkpoint, and --restart discards it.")
    if folder:
        check_target(folder)
        if not (resume or restart):
            check_no_checkpoint(folder)


def _check_sources_are_kept(
    folder: Path,
    teacher: FilePath | Model | None,
    init: FilePath | Model | None,
    *,
    has_time_limit: bool,
) -> None:
    if _is_within(folder, teacher):
        raise CapstextError("--out would replace the teacher. Choose another folder.")
    if has_time_limit and _is_within(folder, init):
        raise CapstextError(
            "A run cut short by --time-limit would replace the --init model, and could not be "
            "resumed without it. Choose another folder for --out."
        )


def _is_within(folder: Path, model: FilePath | Model | None) -> bool:
    if not isinstance(model, str | os.PathLike):
        return False
    return folder.resolve().is_relative_to(as_path(model).resolve())


def _bundle_of(model: FilePath | Model | None) -> Bundle | None:
    if model is None:
        return None
    return pipeline_of(model).bundle if isinstance(model, Model) else open_model(model)


def _run(
    jobs: "Mapping[str, Job]",
    run: "RunOptions",
    init_model: Bundle | None,
    *,
    resume: bool,
    restart: bool,
) -> Bundle:
    """Train, and if there is a folder, keep checkpoints beside it and save the model in it."""
    from capstext.training.checkpoints import discard_checkpoints, read_unfinished_run
    from capstext.training.targets.training import train_targets
    from capstext.training.train import train_model

    folder = run.out
    first, *others = jobs.values()
    if folder and restart:
        discard_checkpoints(folder)
    if folder and resume:
        resumed = read_unfinished_run(folder, first.chosen_settings)
        jobs = {name: replace(job, resumed=resumed) for name, job in jobs.items()}
        first, *others = jobs.values()
    if others:
        bundle = train_targets(jobs, run, init_model.targets if init_model else ())
    else:
        bundle = train_model(first, run)
    if folder:
        write_model(bundle, folder)
        if not bundle.manifest.cut_short:
            discard_checkpoints(folder)
    return bundle.without_held_outs()
