"""How requests share the model: joined, sliced, in turn, and dropped."""

import asyncio
import time
from threading import Event

import pytest

from capstext.errors import CapstextError
from capstext.scoring.interruption import check_for_interruption
from capstext.server import batching
from capstext.server.batching import Batcher


class Shouting:
    """Work that records its batches, and refuses a question as the model refuses a bad input."""

    def __init__(self, seconds=0.0):
        self.batches, self.seconds = [], seconds

    def cost(self, text):
        return len(text)

    def answer(self, texts):
        if "?" in texts:
            raise CapstextError(f"Input {texts.index('?') + 1}")
        self.batches.append(texts)
        time.sleep(self.seconds)
        return [text.upper() for text in texts]


def ask(work, *requests, **options):
    async def ask_together():
        batcher = Batcher(**options)
        calls = (batcher.run(work, texts) for texts in requests)
        return await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(ask_together())


@pytest.fixture
def slow_work(monkeypatch):
    """Work that gets through one text in a turn."""
    monkeypatch.setattr(batching, "_TURN_SECONDS", 1e-6)
    monkeypatch.setattr(batching, "_FIRST_BATCH_COST", 1)
    return Shouting(0.001)


def test_waiting_requests_share_a_batch_and_fail_alone():
    work = Shouting()
    assert ask(work, ["a"], [], ["b", "c"]) == [["A"], [], ["B", "C"]]
    assert work.batches == [["a", "b", "c"]]
    first, failed = ask(work, ["a"], ["b", "?"])
    assert first == ["A"] and str(failed) == "Input 2"


def test_a_slow_models_requests_take_turns(slow_work):
    assert ask(slow_work, list("abcd"), list("xy")) == [list("ABCD"), list("XY")]
    assert slow_work.batches == [[text] for text in "axbycd"]


def test_a_fault_in_a_later_slice_is_numbered_in_the_whole_request(slow_work):
    failed, other = ask(slow_work, list("ab?d"), list("wxyz"))
    assert str(failed) == "Input 3" and other == list("WXYZ")


def test_a_quick_models_batches_grow(monkeypatch):
    monkeypatch.setattr(batching, "_TURN_SECONDS", 1000)
    work = Shouting()
    assert ask(work, ["word"] * 1000) == [["WORD"] * 1000]
    assert len(work.batches) <= 4
    work = Shouting()
    assert ask(work, ["word"] * 1000, max_batch_cost=200) == [["WORD"] * 1000]
    assert max(map(len, work.batches)) == 50


def test_a_dropped_request_leaves_the_rest_of_its_batch_running():
    has_started, may_end = Event(), Event()

    class Waiting(Shouting):
        def answer(self, texts):
            has_started.set()
            may_end.wait(60)
            check_for_interruption()
            return super().answer(texts)

    async def drop_two():
        batcher = Batcher()
        dropped, kept = (asyncio.create_task(batcher.run(work, [text])) for text in "ab")
        await asyncio.to_thread(has_started.wait, 60)
        queued, last = (asyncio.create_task(batcher.run(work, [text])) for text in "cd")
        await asyncio.sleep(0)
        dropped.cancel()
        queued.cancel()
        await asyncio.wait([dropped, queued])
        may_end.set()
        return await kept, await last

    work = Waiting()
    assert asyncio.run(drop_two()) == (["B"], ["D"])
    assert work.batches == [["a", "b"], ["d"]]
