"""`curve`, and the intervals that it shares with `evaluate --against`."""

import numpy as np
import pytest
import toy

import capstext
from capstext.data.entry import Entry
from capstext.data.intervals import Estimate, difference_of, score_of
from capstext.formats.labelled import read_corpus
from capstext.inference.evaluation import evaluate_corpus
from capstext.inference.model import pipeline_of
from capstext.labelling.curve import _advice
from capstext.training.blending import budget


def tallies(right):
    return np.stack([2 * np.asarray(right), np.full(len(right), 2)], 1)


def test_the_curve_rises_where_each_text_teaches_one_word():
    draw = np.random.default_rng(0)
    words = ["".join(draw.choice(list("abcdefghijklmnop"), 7)) for _ in range(40)]
    texts = [f"{word} {filler}" for word in words for filler in toy.FILLERS[:4]]
    labels = ["xy"[number // 4 % 2] for number in range(160)]
    found = capstext.curve(texts, labels, set=toy.QUICK | {"vectors": "none", "epochs": 1})
    assert [point.count for point in found.points] == [16, 32, 64, 128]
    assert all(point.low < point.score <= point.high for point in found.points)
    assert found.points[0].high < found.points[-1].low and found.scored == 160
    assert found.advice.startswith("More labels should help: going from 64 to 128 texts")


def test_the_default_has_the_quick_parts_score_where_its_encoder_is_of_no_use(encoders):
    # The tiny encoder has no piece for a digit, so to it all these words are alike.
    texts, labels = toy.texts(60)
    codes = {"food": "x1", "sport": "x2", "weather": "x3"}
    fillers = toy.FILLERS
    texts = [f"{codes[x]} {fillers[n % 11]} {fillers[n // 11]}" for n, x in enumerate(labels)]
    settings = {"encoder": encoders["plain"], "epochs": 2, "mask_identifiers": False}
    default = capstext.curve(texts, labels, set=settings | {"vectors": "none"})
    encoder_alone = capstext.curve(texts, labels, preset="few-shot", set=settings)
    assert (default.preset, default.scored) == ("auto", 60)
    assert default.points[-1].score > 0.9 and encoder_alone.points[-1].score < 0.6


def test_past_the_budget_one_sample_serves_every_point(encoders, encoded_texts, monkeypatch):
    monkeypatch.setattr(budget, "USUAL_PIECES", 1200)
    settings = {"encoder": encoders["plain"], "vectors": "none", "epochs": 3}
    found = capstext.curve(*toy.texts(600), set=settings)
    assert [point.count for point in found.points] == pytest.approx([60, 120, 240, 480], abs=3)
    assert found.preset == "auto" and 15 < found.scored <= 30 and found.points[-1].score > 0.9
    assert 80 < len(encoded_texts) == len(set(encoded_texts)) < 130


@pytest.mark.parametrize(
    ("gain", "start"),
    [
        ((0.002, -0.005, 0.009), "More labels of the same kind would help little"),
        ((0.03, -0.02, 0.08), "More labels would probably help"),
        ((-0.01, -0.06, 0.04), "There is no clear sign"),
    ],
)
def test_the_advice_follows_the_interval(gain, start):
    points = [Entry(count=count, score=0.8) for count in (100, 200)]
    assert _advice(Estimate(*gain), points, "texts", "accuracy").startswith(start)


def test_too_few_examples_are_refused():
    with pytest.raises(capstext.CapstextError, match="at least 20 texts"):
        capstext.curve(*toy.texts(12))


def test_intervals_cover_the_truth_and_pairing_narrows_them():
    draw, covered = np.random.default_rng(0), []
    for _ in range(300):
        first = draw.random(200) < 0.8
        second = first & (draw.random(200) < 0.9)
        score, gain = score_of(tallies(first)), difference_of(tallies(first), tallies(second))
        covered.append([score.low < 0.8 < score.high, gain.low < 0.08 < gain.high])
        assert gain.high - gain.low < 1.3 * (score.high - score.low)
    np.testing.assert_allclose(np.mean(covered, 0), 0.95, atol=0.03)
    assert score_of(tallies([1] * 20)).low == pytest.approx(0.839, abs=0.001)  # Wilson's
    assert difference_of(tallies([1] * 20), tallies([0] * 3 + [1] * 17)).low < 0


def test_tallies_add_up_to_each_kinds_main_score(classifier, tagger, multi_label_folder):
    sentences, tags = toy.sentences(40, seed=1)
    marked = [[{"DET": "B-NP", "NOUN": "I-NP"}.get(tag, "O") for tag in own] for own in tags]
    spans = capstext.train(sentences, marked, preset="fast", set=toy.QUICK | {"holdout": 0})
    cases = [
        (classifier, *toy.texts(40), "accuracy"),
        (capstext.load(multi_label_folder), *toy.mixed_texts(40), "micro_f1"),
        (tagger, sentences, [["_", *own[1:]] for own in tags], "accuracy"),
        (spans, sentences, marked, "span_f1"),
    ]
    for model, inputs, answers, name in cases:
        inputs = [x[::-1] if number % 3 == 0 else x for number, x in enumerate(inputs)]
        pipeline = pipeline_of(model)
        result, scored = evaluate_corpus(
            pipeline, read_corpus(inputs, answers), None, shuffle_words=False
        )
        score = score_of(pipeline.output.tallies(scored)).value
        assert 0 < score < 1 and score == pytest.approx(getattr(result, name))
