"""`capstext study`: run what has no record yet, then write the tables."""

import logging
from collections import Counter
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError, as_completed
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch

from capstext.cluster import Call, connect, lost, send
from capstext.errors import CapstextError
from capstext.parallel import WorkerLost, Workers
from capstext.study import tables
from capstext.study.curves import write_curves
from capstext.study.formats import Table
from capstext.study.plan import Choices, Run, plan
from capstext.study.records import TrialRecord, code_version, read_records, write_record
from capstext.study.spec import read_spec
from capstext.study.trial import Job, run_trial
from capstext.study.tuning import best_tuned, tuning_runs
from capstext.training.devices import find_device

logger = logging.getLogger(__name__)

_OUTPUTS = "accuracy", "scores", "differences", "rankings", "by-size", "by-epoch"


class Outcome(NamedTuple):
    accuracy: Table | None  # None if every trial failed
    part: str  # that the accuracies are of
    folder: Path  # of the tables and plots
    failures: int


def run_study(
    path: Path, out: Path, choices: Choices, scheduler: str | None, processes: int | None
) -> Outcome:
    spec = read_spec(path)
    if not scheduler:  # a cluster's devices are not this machine's
        find_device(choices.device)
    runs = plan(spec, path.parent, choices)
    try:
        (out / "records").mkdir(parents=True, exist_ok=True)
        (folder := out / path.stem).mkdir(exist_ok=True)
        records = read_records(out / "records")
        finish = partial(
            _run_missing,
            records=records,
            folder=out / "records",
            scheduler=scheduler,
            processes=processes,
        )
        failures = 0
        if spec.tune:
            failures = finish(trials := tuning_runs(runs))
            runs = best_tuned(runs, trials, records)
        failures += finish(runs)
        accuracy = _write_tables(runs, records, folder)
    except OSError as error:
        raise CapstextError(f"Cannot write the study to {out}: {error}.") from error
    return Outcome(accuracy, "test" if spec.score_test else "dev", folder, failures)


def _run_missing(
    runs: Sequence[Run],
    records: dict[str, TrialRecord],
    folder: Path,
    scheduler: str | None,
    processes: int | None,
) -> int:
    """Add to `records`, and count the failures."""
    wanted, missing = dict[str, Run](), dict[str, Run]()
    for run in runs:
        trial = run.job.trial
        wanted[identity := trial.request.identity] = run
        # A trial whose epoch leaks also gives the clean scores, so it stands in for a clean one.
        is_met = identity in records and trial.scores_in(records[identity])
        if not is_met and (trial.leaks_epoch or identity not in missing):
            missing[identity] = run
    logger.info("%d trials, of which %d are done.", len(wanted), len(wanted) - len(missing))
    _warn_of_other_versions([records[identity] for identity in wanted if identity not in missing])
    jobs, failures = [_job(run, records.get(identity)) for identity, run in missing.items()], 0
    if not jobs:
        return failures
    processes = processes or torch.get_num_threads()
    ended = _run_on_cluster(jobs, scheduler) if scheduler else _run_locally(jobs, processes)
    with closing(ended):
        for number, record in enumerate(ended, 1):
            place = f"[{number}/{len(jobs)}] {missing[record.identity]}"
            is_known = record.identity in records
            if record.dev is None:
                failures += 1
                logger.warning("%s failed: %s", place, record.error)
            else:
                accuracy, seconds = 100 * record.dev.accuracy, record.training_seconds
                logger.info("%s: dev accuracy %.1f%%, %.0f s", place, accuracy, seconds)
                records[record.identity] = record
            if record.dev or not is_known:  # an error replaces no scores
                write_record(record, folder, replaces=is_known)
    return failures


def _job(run: Run, earlier: TrialRecord | None) -> Job:
    return replace(run.job, trial=run.job.trial.keeping(earlier)) if earlier else run.job


def _warn_of_other_versions(reused: Sequence[TrialRecord]) -> None:
    versions = Counter(record.environment.get("capstext", "(unknown)") for record in reused)
    for other in sorted(versions.keys() - {code_version()}):
        logger.warning(
            "Reusing %d of the records from capstext %s; this is %s. "
            "To run those trials again, choose another --out.",
            versions[other],
            other,
            code_version(),
        )


def _run_locally(jobs: Sequence[Job], processes: int) -> Generator[TrialRecord, None, None]:
    """Yield records as trials end."""
    with Workers(processes) as workers:
        futures = {workers.submit(partial(run_trial, j.trial, j.parts, j.sources)): j for j in jobs}
        for future in as_completed(futures):
            try:
                yield future.result()
            except WorkerLost:
                request = futures[future].trial.request
                yield request.failed("Its process died, perhaps for lack of memory.")


def _write_tables(
    runs: Sequence[Run], records: dict[str, TrialRecord], folder: Path
) -> Table | None:
    for stem in _OUTPUTS:  # if every trial failed, nothing would replace an earlier run's
        for suffix in "md", "csv", "tex", "png", "svg":
            (folder / f"{stem}.{suffix}").unlink(missing_ok=True)
    made = {"data": tables.data_table(runs)}
    if groups := tables.grouped(runs, records):
        made["accuracy"] = tables.accuracy_table(groups)
        made["scores"] = tables.score_table(groups)
        made["differences"] = tables.difference_table(groups)
        if runs[0].job.trial.rank_words:
            made["rankings"] = tables.ranking_table(groups)
        write_curves(groups, folder)
    for name, table in made.items():
        for suffix, text in ("md", table.markdown()), ("csv", table.csv()), ("tex", table.latex()):
            (folder / f"{name}.{suffix}").write_text(text, "utf-8", newline="")
    return made.get("accuracy")


def _run_on_cluster(jobs: Sequence[Job], address: str) -> Generator[TrialRecord, None, None]:
    """Yield records as trials end. Dask gives a lost worker's trials to the others."""
    with connect(address) as client:
        from distributed import as_completed

        bulky = {id(item): item for job in jobs for item in (job.parts, job.sources)}
        sent, futures = {key: send(client, item) for key, item in bulky.items()}, {}
        for job in jobs:
            inputs = sent[id(job.parts)], sent[id(job.sources)]
            futures[client.submit(Call(run_trial, job.trial), *inputs, pure=False)] = job
        for future in as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except CancelledError as error:
                raise lost(address) from error
            except Exception as error:  # its workers kept dying, or they lack capstext
                yield futures[future].trial.request.failed(f"{type(error).__name__}: {error}")
