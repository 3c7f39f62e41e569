"""Give every system the same search, on dev data, before its other folds and seeds run."""

from collections.abc import Mapping, Sequence

from capstext.study.plan import GroupKey, PlannedRun, System
from capstext.study.records import TrialRecord


def tuning_runs(runs: Sequence[PlannedRun]) -> list[PlannedRun]:
    """List the runs of each system's first fold and seed, which try all the values."""
    firsts: dict[tuple[GroupKey, System], PlannedRun] = {}
    for run in runs:
        firsts.setdefault((run.group, run.tuned), run)
    return list(firsts.values())


def best_tuned(
    runs: Sequence[PlannedRun], tried: Sequence[PlannedRun], records: Mapping[str, TrialRecord]
) -> list[PlannedRun]:
    """Keep the runs with the values that did best on dev data. A tie goes to the earlier ones."""

    def dev_score(run: PlannedRun) -> float:
        record = records.get(run.job.trial.empty_record.identity)
        if not (record and record.dev):
            return -1
        return record.dev.accuracy if record.dev.micro_f1 is None else record.dev.micro_f1

    best: dict[GroupKey, PlannedRun] = {}
    for run in tried:
        best[run.group] = max(best.get(run.group, run), run, key=dev_score)
    return [run for run in runs if run.tuned == best[run.group].tuned]
