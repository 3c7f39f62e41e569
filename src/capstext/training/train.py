"""Train a model by its recipe. Each recipe is a short function over the steps in `steps.py`.

Those import torch, which takes seconds, so they are imported only once the plan has been checked.
"""

import logging
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from capstext.errors import CapstextError
from capstext.families.auto import encoders_for
from capstext.families.settings import unused_settings, warn_of_unused
from capstext.storage.bundle import Bundle
from capstext.training.job import Job, RunOptions
from capstext.training.planning.described import with_sampled_pile
from capstext.training.planning.plan import Plan, make_plan, plan_quick_part
from capstext.training.planning.training_data import TrainingData, prepare_data
from capstext.training.recipes import (
    FAST,
    FEW_SHOT,
    FromDescriptions,
    OneModel,
    Recipe,
    SeveralParts,
    TeacherThenStudent,
    choose_recipe,
    configs_of,
)
from capstext.training.schedule import end_of_first_part

if TYPE_CHECKING:
    from capstext.training.run import TrainingRun

logger = logging.getLogger(__name__)


def train_model(job: Job, options: RunOptions) -> Bundle:
    seconds = None if options.deadline is None else options.deadline - time.time()
    whole_pile = job.pile
    job = with_sampled_pile(job, seconds)
    if seconds is not None and job.pile != whole_pile and not job.resumed:
        options = replace(options, out=None)  # no later run would draw the same texts
    data = prepare_data(job)
    recipe = choose_recipe(job, data, seconds)
    _warn_of_unused_settings(job, recipe)
    match recipe:
        case OneModel():
            return _train_one(recipe, job, data, options)
        case SeveralParts():
            return _train_several_parts(recipe, job, data, options)
        case FromDescriptions():
            return _train_from_descriptions(recipe, job, data, options)
        case TeacherThenStudent():
            return _train_teacher_then_student(recipe, job, data, options)


def _train_one(recipe: OneModel, job: Job, data: TrainingData, options: RunOptions) -> Bundle:
    if job.resumed and job.resumed.has_several_models and not job.resumed.has_one_model:
        raise CapstextError(
            f"The checkpoint in {job.resumed.folder} is from a run with another preset. Repeat "
            "that run's command, or use --restart in place of --resume to start afresh."
        )
    plan = make_plan(job, data, recipe.config)
    if recipe.reason:
        logger.info("%s", recipe.reason)
    return _train_plan(plan, options)


def _train_plan(plan: Plan, options: RunOptions, title: str = "") -> Bundle:
    from capstext.training import steps

    run = _start(plan, options, title)
    model = steps.finish(run)
    run.pretrained.release()  # saving needs the memory
    return model


def _start(plan: Plan, options: RunOptions, title: str) -> "TrainingRun":
    from capstext.training import steps
    from capstext.training.devices import find_device

    find_device(options.device)  # to refuse a wrong one before any download
    return steps.start(plan, steps.load(plan), options, title)


def _train_several_parts(
    recipe: SeveralParts,
    job: Job,
    data: TrainingData,
    options: RunOptions,
    *,
    is_trial: bool = False,
) -> Bundle:
    quick_plan = replace(
        plan_quick_part(job, data, recipe.fast, recipe.few_shot), is_trial=is_trial
    )
    from capstext.training.blending.training import train_parts

    return train_parts(_start(quick_plan, options, FAST), recipe.few_shot, options)


def _train_from_descriptions(
    recipe: FromDescriptions, job: Job, data: TrainingData, options: RunOptions
) -> Bundle:
    assert job.pile
    config = recipe.config
    if not config.encoder:  # the one that `auto` ends with
        texts = data.corpus.unanswered([*data.corpus.inputs, *job.pile.texts])
        config = config.model_copy(update={"encoder": encoders_for(texts)[-1]})
    plan = make_plan(job, data, config)
    from capstext.training import steps
    from capstext.training.describing.sharing import with_shares

    run = _start(plan, options, "")
    model = with_shares(steps.finish(run), job.pile.texts, run.pretrained.states)
    run.pretrained.release()
    return model


def _train_teacher_then_student(
    recipe: TeacherThenStudent, job: Job, data: TrainingData, options: RunOptions
) -> Bundle:
    logger.info("Training a teacher to label the unlabelled texts, and then a fast model to save.")
    # Any model to continue from is the student's alone.
    teachers_job = replace(job, init_model=None)
    teachers_data = prepare_data(teachers_job) if job.init_model else data
    half_the_time = replace(options, deadline=end_of_first_part(options.deadline, 2))
    teacher = _train_teacher(recipe.teacher, teachers_job, teachers_data, half_the_time)
    if validation := teacher.manifest.validation:
        logger.info("The teacher scores %.1f%%.", 100 * validation.main_score)

    students_plan = make_plan(replace(job, teacher=teacher), data, recipe.student)
    if not teacher.manifest.cut_short:
        # A time limit sets how much the encoders read, so a resumed run may get another teacher.
        # Its student then finds no checkpoint, and starts afresh.
        own_folder = replace(options, subfolder=f"student of {teacher.fingerprint}")
        return _train_plan(students_plan, own_folder)
    # A later run has a better teacher, so it can resume that, but not this student.
    student = _train_plan(students_plan, replace(options, out=None))
    return student.with_manifest(student.manifest.changed(cut_short=True))


def _train_teacher(
    recipe: OneModel | SeveralParts, job: Job, data: TrainingData, options: RunOptions
) -> Bundle:
    """Train it as a trial, which keeps the models of the fits that held rows out."""
    if isinstance(recipe, SeveralParts):
        return _train_several_parts(recipe, job, data, options, is_trial=True)
    plan = replace(make_plan(job, data, recipe.config), is_trial=True)
    return _train_plan(plan, options, FEW_SHOT)


def _warn_of_unused_settings(job: Job, recipe: Recipe) -> None:
    """Name the settings that none of the recipe's models reads."""
    first, *others = (
        unused_settings(job.corpus.task, config, job.dev, job.folds)
        for config in configs_of(recipe)
    )
    names = [name for name in job.settings if all(name in unused for unused in others)]
    warn_of_unused(names, first)
