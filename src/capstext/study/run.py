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

from capstext.errors import CapstextError
from capstext.runtime.cluster import Call, connect, lost, send
from capstext.runtime.parallel import WorkerLost, Workers
from capstext.study import tables
from capstext.study.curves import write_curves
from capstext.study.plan import PlannedRun, StudyOptions, plan
from capstext.study.records import TrialRecord, code_version, read_records, write_record
from capstext.study.result_table import ResultTable
from capstext.study.spec import Spec, read_spec
from capstext.study.trial import TrialJob, run_trial
from capstext.study.tuning import best_tuned, tuning_runs
from capstext.training.devices import find_device

logger = logging.getLogger(__name__)

_OUTPUT_STEMS = "accuracy", "scores", "differences", "rankings", "by-size", "by-epoch"


class StudyOutcome(NamedTuple):
    accuracy: ResultTable | None  # None if every trial failed
    part: str  # that the accuracies are of
    folder: Path  # of the tables and plots
    failures: int


def run_study(
    path: Path, out: Path, options: StudyOptions, scheduler: str | None, processes: int | None
) -> StudyOutcome:
    spec = read_spec(path)
    if not scheduler:  # a cluster's devices are not this machine's
        find_device(options.device)
    runs = plan(spec, path.parent, options)
    try:
        (out / "records").mkdir(parents=True, exist_ok=True)
        folder = out / path.stem
        folder.mkdir(exist_ok=True)
        records = read_records(out / "records")
        run_missing = partial(
            _run_missing,
            records=records,
            folder=out / "records",
            scheduler=scheduler,
            processes=processes,
        )
        failures = 0
        if spec.tune:
            tried = tuning_runs(runs)
            failures = run_missing(tried)
            runs = best_tuned(runs, tried, records)
        failures += run_missing(runs)
        accuracy = _write_tables(spec, runs, records, folder)
    except OSError as error:
        raise CapstextError(f"Cannot write the study to {out}: {error}.") from error
    return StudyOutcome(accuracy, "test" if spec.score_test else "dev", folder, failures)


def _run_missing(
    runs: Sequence[PlannedRun],
    records: dict[str, TrialRecord],
    folder: Path,
    scheduler: str | None,
    processes: int | None,
) -> int:
    """Run the trials that `records` lacks, add them to it, and count the failures."""
    wanted: dict[str, PlannedRun] = {}  # by the identity of its record
    missing: dict[str, PlannedRun] = {}
    for run in runs:
        trial = run.job.trial
        identity = trial.empty_record.identity
        wanted[identity] = run
        # A trial whose epoch leaks also gives the clean scores, so it stands in for a clean one.
        is_done = identity in records and trial.scores_in(records[identity])
        if not is_done and (trial.leaks_epoch or identity not in missing):
            missing[identity] = run
    logger.info("%d trials, of which %d are done.", len(wanted), len(wanted) - len(missing))
    _warn_of_other_versions([records[identity] for identity in wanted if identity not in missing])
    jobs = [_job(run, records.get(identity)) for identity, run in missing.items()]
    if not jobs:
        return 0
    failures = 0
    processes = processes or torch.get_num_threads()
    finished = _run_on_cluster(jobs, scheduler) if scheduler else _run_locally(jobs, processes)
    with closing(finished):
        for number, record in enumerate(finished, 1):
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


def _job(run: PlannedRun, earlier: TrialRecord | None) -> TrialJob:
    return replace(run.job, trial=run.job.trial.covering(earlier)) if earlier else run.job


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


def _run_locally(jobs: Sequence[TrialJob], processes: int) -> Generator[TrialRecord, None, None]:
    """Yield records as trials end."""
    with Workers(processes) as workers:
        futures = {
            workers.submit(partial(run_trial, job.trial, job.parts, job.sources)): job
            for job in jobs
        }
        for future in as_completed(futures):
            try:
                yield future.result()
            except WorkerLost:
                record = futures[future].trial.empty_record
                yield record.failed("Its process died, perhaps for lack of memory.")


def _write_tables(
    spec: Spec, runs: Sequence[PlannedRun], records: dict[str, TrialRecord], folder: Path
) -> ResultTable | None:
    for stem in _OUTPUT_STEMS:  # if every trial failed, nothing would replace an earlier run's
        for suffix in "md", "csv", "tex", "png", "svg":
            (folder / f"{stem}.{suffix}").unlink(missing_ok=True)
    by_name = {"data": tables.data_table(runs)}
    groups = tables.grouped(runs, records)
    if groups:
        published = {entry.name: entry.published for entry in spec.data}
        by_name["accuracy"] = tables.accuracy_table(groups, published)
        by_name["scores"] = tables.score_table(groups)
        by_name["differences"] = tables.difference_table(groups)
        if runs[0].job.trial.rank_words:
            by_name["rankings"] = tables.ranking_table(groups)
        write_curves(groups, folder)
    for name, table in by_name.items():
        for suffix, text in ("md", table.markdown()), ("csv", table.csv()), ("tex", table.latex()):
            (folder / f"{name}.{suffix}").write_text(text, "utf-8", newline="")
    return by_name.get("accuracy")


def _run_on_cluster(jobs: Sequence[TrialJob], address: str) -> Generator[TrialRecord, None, None]:
    """Yield records as trials end. Dask gives a lost worker's trials to the others."""
    with connect(address) as client:
        from distributed import as_completed

        # Many jobs share their data and vectors, so each is sent once.
        bulky = {id(item): item for job in jobs for item in (job.parts, job.sources)}
        sent = {key: send(client, item) for key, item in bulky.items()}
        futures = {}
        for job in jobs:
            inputs = sent[id(job.parts)], sent[id(job.sources)]
            futures[client.submit(Call(run_trial, job.trial), *inputs, pure=False)] = job
        for future in as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except CancelledError as error:
                raise lost(address) from error
            except Exception as error:  # its workers kept dying, or they lack capstext
                record = futures[future].trial.empty_record
                yield record.failed(f"{type(error).__name__}: {error}")
