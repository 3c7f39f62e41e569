"""Run a plan's fits: in how many processes, for how many epochs, and until when."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

from capstext.training.distillation.targets import TeacherTargets
from capstext.training.fitting.context import FitContext
from capstext.training.fitting.fit import Fitted, fit_and_score
from capstext.training.planning.fits import PlannedFit
from capstext.training.processes import run_fits
from capstext.training.run import TrainingRun
from capstext.training.schedule import end_of_first_part, kept_lengths

_WORDS_WORTH_A_PROCESS = 400_000  # training on this many takes longer than starting one


def run_planned_fits(
    run: TrainingRun, fits: list[PlannedFit], phase_lengths: list[int]
) -> list[Fitted]:
    """Run some of the plan's fits, several at once where that pays."""
    if not fits:
        return []
    plan = run.plan
    names = [fit.name for fit in plan.fits]
    later_fits = len(names) - 1 - names.index(fits[-1].name)
    calls = [
        partial(
            _fit_in_time,
            planned=fit,
            context=run.context,
            teacher_targets=run.teacher_targets.get(fit.teacher),
            phase_lengths=phase_lengths,
            keeps_model=plan.is_trial or fit is plan.fits[-1],
            deadline=run.deadline,
            later_fits=later_fits,
        )
        for fit in fits
    ]
    words = plan.data.summary.words.total() * sum(phase_lengths) * (len(plan.fits) - 1)
    is_long = words >= _WORDS_WORTH_A_PROCESS or bool(run.teacher_targets)
    processes = plan.family.processes if is_long and run.context.device.type == "cpu" else 1
    return run_fits(calls, processes, plan.family.threads)


def _fit_in_time(
    queued_fits: int,
    *,
    planned: PlannedFit,
    context: FitContext,
    teacher_targets: TeacherTargets | None,
    phase_lengths: list[int],
    keeps_model: bool,
    deadline: float | None,
    later_fits: int,
) -> Fitted:
    """Share the time that is left with the fits that wait in this process, and with later ones."""
    own_deadline = end_of_first_part(deadline, 1 + queued_fits + later_fits)
    fitted = fit_and_score(planned, context, phase_lengths, teacher_targets, own_deadline)
    return fitted if keeps_model else replace(fitted, model=None)


def usual_lengths(run: TrainingRun) -> list[int]:
    """Return the most epochs of each phase of a fit."""
    config = run.plan.manifest.config
    assert config.epochs
    return [config.epochs, config.epochs] if config.two_phase else [config.epochs]


def best_lengths(fitted: Sequence[Fitted], phases: int) -> list[int]:
    """Average the epochs that early stopping kept, over the fits that reached their last phase."""
    histories = [fit.manifest.history for fit in fitted]
    whole = [history for history in histories if history[0].best and history[-1].phase == phases]
    return [round(fmean(phase)) for phase in zip(*map(kept_lengths, whole), strict=True)]
