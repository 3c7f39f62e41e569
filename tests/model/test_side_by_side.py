import os
from functools import partial

import pytest
import torch

from capstext import CapstextError
from capstext.training.devices import find_device
from capstext.training.side_by_side import run_fits


@pytest.fixture(autouse=True)
def two_threads():
    usual = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(usual)


def test_results_keep_their_order_and_the_last_fit_runs_here():
    fits = [
        partial(str, 1),
        partial(print, "stray"),
        os.getpid,
        torch.get_num_threads,
        partial(str, 5),
        os.getpid,
    ]
    first, _, worker, threads, fifth, here = run_fits(fits, together=True)
    assert (first, threads, fifth, here) == ("1", 1, "5", os.getpid())
    assert worker != here


@pytest.mark.parametrize(
    ("fit", "message"),
    [(partial(find_device, "abacus"), "abacus"), (partial(os._exit, 9), "ended early")],
)
def test_a_workers_failure_is_reported(fit, message):
    with pytest.raises(CapstextError, match=message):
        run_fits([fit, os.getpid], together=True)
