"""Give every system the same search, on dev data, before its other folds and seeds run."""

from collections.abc import Mapping, Sequence

from capstext.study.plan import Run, System
from capstext.study.records import TrialRecord

_Cell = tuple[str, float, System]  # a data set, a fraction and a system


def tuning_runs(runs: Sequence[Run]) -> list[Run]:
    """List the runs of each system's first fold and seed, which try all the values."""
    firsts: dict[tuple[_Cell, System], Run] = {}
    for run in runs:
        firsts.setdefault((_cell(run), run.tuned), run)
    return list(firsts.values())


def best_tuned(
    runs: Sequence[Run], tried: Sequence[Run], records: Mapping[str, TrialRecord]
) -> list[Run]:
    """Keep the runs with the values that did best on dev data. A tie goes to the earlier ones."""

    def merit(run: Run) -> float:
        record = records.get(run.job.trial.request.identity)
        if not (record and record.dev):
            return -1
        return record.dev.accuracy if record.dev.micro_f1 is None else record.dev.micro_f1

    best: dict[_Cell, Run] = {}
    for run in tried:
        best[_cell(run)] = max(best.get(_cell(run), run), run, key=merit)
    return [run for run in runs if run.tuned == best[_cell(run)].tuned]


def _cell(run: Run) -> _Cell:
    return run.data, run.fraction, run.system
