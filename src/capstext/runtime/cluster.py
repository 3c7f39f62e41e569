"""Reach a Dask cluster, whose workers need share no files with this machine."""

import logging
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, TypeVar

from capstext.errors import CapstextError, missing_extra

if TYPE_CHECKING:
    from distributed import Client, Future

logger = logging.getLogger(__name__)

_CONNECT_SECONDS = 15

_Result = TypeVar("_Result")


def connect(address: str) -> "Client":
    try:
        import distributed
    except ImportError as error:
        raise missing_extra("--scheduler", "cluster") from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CapstextError(
            f"Cannot reach a Dask scheduler at {address}: {error}. Start one with `dask "
            "scheduler`, and give the address that it prints."
        ) from error
    if not client.nthreads():
        logger.warning("The cluster has no workers yet. Start some with `dask worker`.")
    return client


def lost(address: str) -> CapstextError:
    return CapstextError(
        f"The scheduler at {address} was lost. Finished work is kept: run the same command again "
        "to go on."
    )


class Call(Generic[_Result]):
    """A function with arguments, hidden so that Dask does not search every word for futures."""

    def __init__(self, function: Callable[..., _Result], *arguments: object) -> None:
        self._function = function
        self._arguments = arguments

    def __call__(self, *more: object) -> _Result:
        return self._function(*self._arguments, *more)


def send(client: "Client", content: object) -> "Future[object]":
    """Send a value once, as a task. Scattered data would be lost with the worker that held it."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        future: Future[object] = client.submit(Call(_same, content), pure=False)
    return future


def _same(content: object) -> object:
    return content
