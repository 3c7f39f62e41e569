"""The parts' weights, which parts are kept, and when a text is passed on, from made-up scores."""

from dataclasses import replace

import numpy as np
import pytest
import toy

from capstext.config import Config
from capstext.data.corpus import Corpus
from capstext.outputs import output_of
from capstext.outputs.scores import HeldOut, Scores
from capstext.storage.manifest import Manifest
from capstext.text.spans import find_scheme
from capstext.training.blending.sample import sample_within
from capstext.training.blending.weighing import ScoredPart, weigh, weighed_as_before
from capstext.training.objectives import objective_of
from capstext.training.planning.fits import hold_out_fits


def manifest_for(truth, **settings):
    counts = tuple(np.bincount(truth).tolist())
    return Manifest(task="classify", config=Config(**settings), labels=(0, 1), label_counts=counts)


def parts_with(strengths, rows, seed=0, share=0.5, **settings):
    """Each part sees the label through noise of its own, and gives the true log-likelihoods."""
    random = np.random.default_rng(seed)
    truth = (random.random(rows) < share).astype(int)
    parts = []
    for cost, strength in enumerate(strengths):
        half = strength * (strength * (2 * truth - 1) + random.normal(size=rows))
        scores = Scores(np.stack([-half, half], 1).astype(np.float32), None, np.ones(rows, int))
        held_out = HeldOut(scores, truth.tolist(), None, list(range(rows)), {})
        parts.append(ScoredPart(manifest_for(truth, **settings), held_out, cost**2))
    return parts


def scores_of(manifest, held_out):
    return output_of(manifest.at("best")).evaluate(held_out)


def test_the_whole_beats_each_part_and_balanced_loses_little_on_new_rows():
    strengths = 1.0, 1.2, 1.2
    chosen = weigh(parts_with(strengths, 1000), fits_prior=True)
    new = weighed_as_before(parts_with(strengths, 20_000, seed=1), chosen.manifest.blend)
    best, balanced = (scores_of(new.manifest, each) for each in (new.best, new.balanced))
    assert best.accuracy > 0.97  # the best part alone has 0.885
    assert 0 < best.accuracy - balanced.accuracy < 0.005
    assert (new.stages == 2).mean() < 0.3 and balanced.calibration_error < 0.01


@pytest.mark.parametrize(
    ("strengths", "kept"), [((1, 0, 1), [0, 2]), ((1, 1, 0), [0, 1]), ((1, 0, 0), [0])]
)
def test_a_part_that_adds_nothing_is_left_out(strengths, kept):
    chosen = weigh(parts_with(strengths, 1000), fits_prior=True)
    assert chosen.kept == kept and (chosen.manifest.blend is None) == (kept == [0])


def test_a_tie_near_the_ceiling_is_no_evidence():
    assert weigh(parts_with((3, 0), 1000), fits_prior=True).kept == [0, 1]


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_label_is_found_nearly_as_well_as_by_the_best_threshold(seed):
    ((manifest, held_out, _),) = parts_with([1.2], 1000, seed, 0.02, favour_rare_labels=True)
    ((_, new, _),) = parts_with([1.2], 50_000, seed + 10, 0.02)
    output = output_of(objective_of(manifest).calibrated(held_out))
    probabilities = output.probabilities(new.scores)[:, 1]
    found = np.array(new.truth)[np.argsort(-probabilities)].cumsum()
    best_f1 = (2 * found / (np.arange(1, len(found) + 1) + found[-1])).max()
    assert output.evaluate(new).per_label[1].f1 > best_f1 - 0.05
    assert probabilities.mean() == pytest.approx(0.02, abs=0.01)


def test_even_labels_are_chosen_by_their_probabilities_alone():
    ((manifest, held_out, _),) = parts_with([1.0], 500, favour_rare_labels=True)
    assert output_of(objective_of(manifest).calibrated(held_out)).boosts is None


@pytest.mark.parametrize("scored_examples", [0, 600])
def test_a_sample_keeps_to_its_budget_and_the_split_and_has_every_label(scored_examples):
    texts, labels = toy.texts(900)
    corpus = Corpus(
        "classify", [*texts, "lone", *["copy"] * 300], [*labels, "rare", *["food"] * 300]
    )
    corpus = replace(corpus, source_rows=list(range(len(corpus))))
    config = Config(holdout=0.2, refit=True, scored_examples=scored_examples)
    fits = hold_out_fits(corpus, config)
    sample = sample_within(1000, fits, lambda text: len(text.split()), seed=0)

    read = sample.fits[-1].train
    assert 950 < sum(len(text.split()) for text in read.inputs) <= 1000
    assert set(read.answers) == {*labels, "rare"}
    held = [row for fit in fits if fit.scored for row in fit.scored.source_rows]
    scored = [row for fit in sample.fits if fit.scored for row in fit.scored.source_rows]
    assert scored == np.array(held)[sample.scored].tolist() and len(scored) > 20
    for own, whole in zip(sample.fits, fits, strict=True):
        assert set(own.train.source_rows) <= set(whole.train.source_rows) & set(read.source_rows)
    assert sample_within(10**6, fits, len, seed=0).fits == fits
    assert sample_within(3, fits, lambda text: 1, seed=0) is None


def test_spans_are_favoured_where_that_raises_their_f1():
    def held_out_with(seed, words):
        ((_, held_out, _),) = parts_with([1.2], words, seed, share=0.04)
        logits = held_out.scores.network[:, ::-1] + np.log([0.04, 0.96], dtype=np.float32)
        truth = ["B-X" if label else "O" for label in held_out.truth]
        scores = Scores(logits, None, np.full(words // 10, 10))
        return HeldOut(scores, truth, np.zeros(words, bool), list(range(words // 10)), {})

    f1s = []
    for favours in False, True:
        manifest = Manifest(
            task="tag",
            output="spans",
            scheme=find_scheme([["B-X", "O"]], None),
            config=Config(favour_rare_labels=favours),
            labels=("B-X", "O"),
            label_counts=(40, 960),
        )
        ruled = objective_of(manifest).with_decision_rule(held_out_with(0, 4000))
        f1s.append(output_of(ruled).evaluate(held_out_with(1, 40_000)).span_f1)
    assert f1s[1] > f1s[0] + 0.02
