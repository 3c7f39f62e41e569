"""Run trials on a Dask cluster."""

from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from capstext.cluster import Call, connect, lost, send
from capstext.study.records import TrialRecord
from capstext.study.trial import Job, run_trial


def run_on_cluster(jobs: Sequence[Job], address: str) -> Generator[TrialRecord, None, None]:
    """Yield records as trials end. Dask gives a lost worker's trials to the others."""
    with connect(address) as client:
        from distributed import as_completed

        futures = _submit(client, jobs)
        for future in as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except CancelledError as error:
                raise lost(address) from error
            except Exception as error:  # its workers kept dying, or they lack capstext
                yield futures[future].trial.request.failed(f"{type(error).__name__}: {error}")


def _submit(client: Any, jobs: Sequence[Job]) -> dict[Any, Job]:
    bulky = {id(item): item for job in jobs for item in (job.parts, job.sources)}
    sent = {key: send(client, item) for key, item in bulky.items()}
    return {
        client.submit(
            Call(run_trial, job.trial), sent[id(job.parts)], sent[id(job.sources)], pure=False
        ): job
        for job in jobs
    }
