"""Run trials on a Dask cluster, which need share no files with this machine."""

import logging
import warnings
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from capstext.errors import CapstextError
from capstext.study.records import Record
from capstext.study.trial import Job, run_trial

logger = logging.getLogger(__name__)

_CONNECT_SECONDS = 15


def run_on_cluster(jobs: Sequence[Job], address: str) -> Generator[Record, None, None]:
    """Records, as trials end. Dask gives a lost worker's trials to the others."""
    try:
        import distributed
    except ImportError as error:
        raise CapstextError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CapstextError(
            f"Cannot reach a Dask scheduler at {address}: {error}. Start one with `dask "
            "scheduler`, and give the address that it prints."
        ) from error
    with client:
        if not client.nthreads():
            logger.warning("The cluster has no workers yet. Start some with `dask worker`.")
        futures = _submit(client, jobs)
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except CancelledError as error:
                raise CapstextError(
                    f"The scheduler at {address} was lost. Finished trials are kept: run the same "
                    "command again to go on."
                ) from error
            except Exception as error:  # its workers kept dying, or they lack capstext
                yield futures[future].trial.request.failed(f"{type(error).__name__}: {error}")


def _submit(client: Any, jobs: Sequence[Job]) -> dict[Any, Job]:
    bulky = {id(item): item for job in jobs for item in (job.parts, job.sources)}
    # Each is sent once, as a task. Scattered data would be lost with the worker that held it.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        sent = {key: client.submit(_Parcel(item), pure=False) for key, item in bulky.items()}
    return {
        client.submit(
            _Parcel(job.trial).run, sent[id(job.parts)], sent[id(job.sources)], pure=False
        ): job
        for job in jobs
    }


class _Parcel:
    """Keeps Dask from walking through every word of its content in search of futures."""

    def __init__(self, content: Any) -> None:
        self._content = content

    def __call__(self) -> Any:
        return self._content

    def run(self, *inputs: Any) -> Record:
        return run_trial(self._content, *inputs)
