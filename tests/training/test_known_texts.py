"""A model knows near copies of its texts again, by nothing that their identifiers go into."""

import numpy as np
import pytest
import toy

import capstext
from capstext.data import copy_groups
from capstext.inference.model import pipeline_of
from capstext.training.checkpoints import Checkpoint
from capstext.training.fitting.optimiser import AdamW

BRIEF = {"vectors": "none", "set": toy.QUICK | {"epochs": 1}}
TEXTS, LABELS = toy.texts(60)
LONG = " ".join(f"{noun} {verb}" for noun in toy.NOUNS for verb in toy.VERBS)


def tickets(number):
    return [f"Ticket {number + row}: {text}" for row, text in enumerate(TEXTS)]


def test_near_copies_among_the_dev_texts_are_counted(caplog, tmp_path):
    dev = toy.write_csv(tmp_path / "dev.csv", [*tickets(500)[:5], "a new text"], LABELS[:6])
    capstext.train(tickets(100), LABELS, dev=dev, **BRIEF)
    assert "5 of the 6 dev texts" in caplog.text


def test_a_saved_model_counts_near_copies_and_so_does_one_that_continues_it(caplog, tmp_path):
    capstext.train([*tickets(100), LONG], [*LABELS, "food"], out=tmp_path / "m", **BRIEF)
    first = capstext.load(tmp_path / "m")
    second = capstext.train(*toy.texts(30, seed=5), init=first, set={"epochs": 1})
    changed = LONG.replace(toy.NOUNS[0], "parcel", 2)
    scored = [*tickets(500)[:3], f"Hello Anna, {TEXTS[4]}!", changed, "a new text"]
    for model in first, second:
        caplog.clear()
        model.evaluate(scored, LABELS[:6])
        assert "5 of the 6 evaluation texts" in caplog.text


def test_what_is_saved_does_not_depend_on_the_identifiers():
    def arrays(card, name):
        texts = [f"{text} {LONG} card {card} from {name}@example.com" for text in TEXTS]
        return pipeline_of(capstext.train(texts, LABELS, **BRIEF)).bundle.network.arrays

    one, other = arrays(4000123456785185, "anna"), arrays(5100123498760011, "omar")
    for name in (name for name in one if "hash" in name or name.startswith("near_copies.")):
        np.testing.assert_array_equal(one[name], other[name])
    assert len(one["text_hashes"]) > 50


def test_a_checkpoint_whose_split_parted_near_copies_resumes(tmp_path, monkeypatch):
    data, steps, step = (tickets(100) + tickets(500), LABELS * 2), [], AdamW.step

    def counted(*arguments):
        steps.append(True)
        if len(steps) == 4:
            raise KeyboardInterrupt
        step(*arguments)

    monkeypatch.setattr(AdamW, "step", counted)
    monkeypatch.setattr(Checkpoint, "is_due", lambda self: True)
    with monkeypatch.context() as earlier_release, pytest.raises(KeyboardInterrupt):
        earlier_release.setattr(copy_groups, "_MIN_GROUPS", 1000)  # which joins nothing
        capstext.train(*data, out=tmp_path / "m", **BRIEF)
    capstext.train(*data, out=tmp_path / "m", resume=True, **BRIEF)
    resumed = len(steps) - 1
    capstext.train(*data, **BRIEF)
    assert len(steps) - 1 == 2 * resumed


def test_near_copies_do_not_narrow_the_interval_of_the_scores():
    texts, labels = toy.texts(40, seed=5)
    texts = [f"{text} {noun}" for text, noun in zip(texts, toy.NOUNS * 40, strict=False)]
    copies = [f"Ticket {100 + 40 * copy}: {text}" for copy in range(4) for text in texts]
    once = capstext.train(TEXTS, LABELS, dev=(copies[:40], labels), **BRIEF).validation
    four_times = capstext.train(TEXTS, LABELS, dev=(copies, labels * 4), **BRIEF).validation
    assert four_times.count == 4 * once.count
    assert four_times.interval == pytest.approx(once.interval, abs=0.03)
