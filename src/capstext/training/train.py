"""Train a model by its recipe. Each recipe is a short function over the steps in `steps.py`.

Those import torch, which takes seconds, so they are imported only once the plan has been checked.
"""

import logging
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from capstext.data.splits import make_folds
from capstext.errors import CapstextError
from capstext.families.settings import unused_settings, warn_of_unused
from capstext.storage.bundle import Bundle
from capstext.training.job import Job, RunOptions
from capstext.training.planning.plan import Plan, make_plan
from capstext.training.planning.training_data import TrainingData, prepare_data
from capstext.training.recipes import (
    FAST,
    FEW_SHOT,
    BetterOfTwo,
    OneModel,
    Recipe,
    TeacherThenStudent,
    choose_recipe,
    configs_of,
)
from capstext.training.schedule import end_of_first_part

if TYPE_CHECKING:
    from capstext.training.steps import Calibrated, TrainingRun

logger = logging.getLogger(__name__)


def train_model(job: Job, options: RunOptions) -> Bundle:
    data = prepare_data(job)
    seconds = None if options.deadline is None else options.deadline - time.time()
    recipe = choose_recipe(job, data, seconds)
    _warn_of_unused_settings(job, recipe)
    match recipe:
        case OneModel():
            return _train_one(recipe, job, data, options)
        case BetterOfTwo():
            return _train_the_better(recipe, job, data, options)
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


def _train_the_better(
    recipe: BetterOfTwo, job: Job, data: TrainingData, options: RunOptions
) -> Bundle:
    few_shot_plan = make_plan(job, data, recipe.few_shot)
    same_rows = few_shot_plan.manifest.config.model_dump(include={"holdout", "scored_examples"})
    fast_plan = make_plan(job, data, recipe.fast.model_copy(update=same_rows))
    from capstext.training import steps

    few_shot = _start(few_shot_plan, options, FEW_SHOT)
    fast = _start(fast_plan, options, FAST)
    with steps.encoding_meanwhile(few_shot):
        fast_fitted = steps.fit_for_scores(fast)
    few_shot_fitted = steps.fit_for_scores(few_shot)

    results = {
        FAST: steps.calibrate(fast, fast_fitted),
        FEW_SHOT: steps.calibrate(few_shot, few_shot_fitted),
    }
    scores = {
        preset: result.manifest.validation.main_score
        for preset, result in results.items()
        if result.manifest.validation
    }
    is_fast_enough = bool(scores) and scores[FAST] >= scores[FEW_SHOT]
    _say_which_is_saved(scores, results, is_fast_enough)
    if is_fast_enough:
        model = steps.finish(fast, fast_fitted)
    else:
        model = steps.finish(few_shot, few_shot_fitted)
    few_shot.pretrained.release()

    if not model.manifest.validation:
        return model
    validation = model.manifest.validation.model_copy(update={"candidates": scores})
    return model.with_manifest(model.manifest.changed(validation=validation))


def _train_teacher_then_student(
    recipe: TeacherThenStudent, job: Job, data: TrainingData, options: RunOptions
) -> Bundle:
    if job.folds is not None:
        make_folds(data.corpus, job.folds, recipe.student.seed)  # to refuse a wrong number now
    logger.info("Training few-shot to label the unlabelled texts, and then a fast model to save.")

    # Folds, and any model to continue from, are the student's alone.
    teachers_job = replace(job, folds=None, init_model=None)
    teachers_data = prepare_data(teachers_job) if job.init_model else data
    teachers_plan = make_plan(teachers_job, teachers_data, recipe.teacher)
    half_the_time = replace(options, deadline=end_of_first_part(options.deadline, 2))
    teacher = _train_plan(teachers_plan, half_the_time, FEW_SHOT)
    if validation := teacher.manifest.validation:
        logger.info("The few-shot teacher scores %.1f%%.", 100 * validation.main_score)

    students_plan = make_plan(replace(job, teacher=teacher), data, recipe.student)
    if not teacher.manifest.cut_short:
        return _train_plan(students_plan, options)
    # A later run has a better teacher, so it can resume that, but not this student.
    student = _train_plan(students_plan, replace(options, out=None))
    return student.with_manifest(student.manifest.changed(cut_short=True))


def _warn_of_unused_settings(job: Job, recipe: Recipe) -> None:
    """Name the settings that none of the recipe's models reads."""
    first, *others = (
        unused_settings(job.corpus.task, config, job.dev, job.folds)
        for config in configs_of(recipe)
    )
    names = [name for name in job.settings if all(name in unused for unused in others)]
    warn_of_unused(names, first)


def _say_which_is_saved(
    scores: dict[str, float], results: "dict[str, Calibrated]", is_fast_enough: bool
) -> None:
    if not scores:
        logger.info("Saving few-shot, as nothing is held out to compare it with fast.")
        return
    if is_fast_enough:
        saved, advice = FAST, "--preset few-shot saves it anyway."
    else:
        saved, advice = FEW_SHOT, "--preset fast gives the quick one."
    seconds_per_word = results[FEW_SHOT].seconds_per_word
    logger.info(
        "On the same held-out examples, fast scores %.1f%% and few-shot %.1f%%. Saving %s. "
        "few-shot predicts about %s times slower, at %s words a second on one core. %s",
        100 * scores[FAST],
        100 * scores[FEW_SHOT],
        saved,
        _two_digits(seconds_per_word / results[FAST].seconds_per_word),
        _two_digits(1 / seconds_per_word),
        advice,
    )


def _two_digits(number: float) -> str:
    return f"{float(f'{number:.2g}'):,g}"
