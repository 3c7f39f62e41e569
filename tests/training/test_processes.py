import os
from functools import partial
from itertools import starmap

import pytest
import torch

from capstext import CapstextError
from capstext.training.devices import find_device
from capstext.training.processes import run_fits


@pytest.fixture(autouse=True)
def two_threads():
    usual = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(usual)


def ignoring_the_queue(function, *arguments):
    """Picklable by a worker, which cannot import this file."""
    return partial(next, starmap(function, [arguments]))


def test_each_fit_is_told_how_many_wait_behind_it():
    assert run_fits([int] * 5, 2, 4) == [2, 1, 1, 0, 0]
    assert run_fits([int] * 3, 1, 4) == [2, 1, 0]


def test_results_keep_their_order_and_the_last_fit_runs_here():
    calls = [str, 1], [print, "stray"], [os.getpid], [torch.get_num_threads], [str, 5], [os.getpid]
    fits = [ignoring_the_queue(*call) for call in calls]
    first, _, worker, threads, fifth, here = run_fits(fits, 2, 4)
    assert (first, threads, fifth, here) == ("1", 1, "5", os.getpid())
    assert worker != here


@pytest.mark.parametrize(
    ("fit", "message"),
    [(partial(find_device, "abacus"), "abacus"), (partial(os._exit, 9), "ended early")],
)
def test_a_workers_failure_is_reported(fit, message):
    with pytest.raises(CapstextError, match=message):
        run_fits([ignoring_the_queue(fit), int], 2, 4)
