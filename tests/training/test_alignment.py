"""The linear votes weigh what tells the labels apart."""

import numpy as np
import pytest
import torch
import toy

import capstext
from capstext.training.fitting.alignment import choose_emphasis

WIDTHS = [20, 30]


def noise(texts, seed):
    return torch.randn(texts, sum(WIDTHS), generator=torch.Generator().manual_seed(seed))


def with_signal(vectors, labels, columns):
    marked = vectors.clone()
    marked[:, columns] += noise(int(labels.max()) + 1, seed=9)[labels][:, columns]
    return marked


@pytest.mark.parametrize(("part", "columns"), [(0, slice(20)), (1, slice(20, None))])
def test_the_part_that_follows_the_labels_gets_most_of_the_length(part, columns):
    labels = torch.arange(40) % 2
    means = with_signal(noise(40, 0), labels, columns)
    emphasis = choose_emphasis(means, noise(40, 1), torch.eye(2)[labels], WIDTHS)
    assert emphasis.shares[part] > 0.9
    assert emphasis.shares.sum() == pytest.approx(1)
    assert emphasis.opening <= 0.15


def test_openings_count_where_they_hold_the_answer():
    labels = torch.arange(40) % 4
    openings = with_signal(noise(40, 1), labels, slice(None))
    assert choose_emphasis(noise(40, 0), openings, torch.eye(4)[labels], WIDTHS).opening >= 0.5


def test_a_large_file_that_is_sorted_by_its_many_labels_is_judged_too():
    labels = torch.arange(2000) // 4
    means = with_signal(noise(2000, 0), labels, slice(20))
    assert choose_emphasis(means, means, torch.eye(500)[labels], WIDTHS).shares[0] > 0.9


@pytest.mark.parametrize("targets", [torch.zeros(3, 2), torch.eye(2), torch.eye(2)[[0, 0, 0]]])
def test_rows_that_show_nothing_leave_the_plain_mean_of_equal_parts(targets):
    emphasis = choose_emphasis(noise(len(targets), 0), noise(len(targets), 1), targets, WIDTHS)
    assert emphasis.opening == 0
    assert emphasis.shares.tolist() == [0.5, 0.5]


def ordered_texts(count, seed):
    """Every text has both cues, so only their order gives the label."""
    random = np.random.default_rng(seed)
    labels = [number % 2 for number in range(count)]
    texts = []
    for label in labels:
        first, last = ("soup", "rain") if label else ("rain", "soup")
        texts.append(" ".join([first, *random.choice(toy.FILLERS, random.integers(4, 8)), last]))
    return texts, labels


@pytest.fixture(scope="module")
def settings(encoders):
    # The head learns nothing, which leaves the answers to the votes.
    return {"encoder": encoders["plain"], "epochs": 1, "learning_rate": 1e-9, "holdout": 0}


@pytest.fixture(scope="module")
def model(settings):
    return capstext.train(*ordered_texts(20, 0), preset="few-shot", set=settings)


def accuracy_of_votes(model):
    texts, labels = ordered_texts(100, 1)
    votes = next(model._pipeline.scorer.score(texts)).votes
    return (votes.argmax(1) == labels).mean()


def test_a_few_rows_teach_that_the_first_word_decides(model, settings):
    unaligned = settings | {"aligned_votes": False}
    plain = capstext.train(*ordered_texts(20, 0), preset="few-shot", set=unaligned)
    assert accuracy_of_votes(model) > 0.95
    assert accuracy_of_votes(plain) < 0.85


def test_the_graph_reads_a_text_as_training_did(model):
    # The votes are linear, so those of a label's rows average to those of its saved mean.
    texts, labels = ordered_texts(20, 0)
    votes = next(model._pipeline.scorer.score(texts)).votes
    arrays = model._pipeline.bundle.network.arrays
    means, weight = arrays["votes.means"], arrays["votes.weight"]
    expected = means @ weight.T - (means * weight).sum(1) / 2
    found = [votes[np.equal(labels, label)].mean(0) for label in (0, 1)]
    np.testing.assert_allclose(found, expected, atol=2e-3)


def test_the_first_word_explains_the_answer_exactly(model):
    short, long = "soup", ordered_texts(2, 2)[0][1]
    for result in model.explain([short, long]):
        total = result.bias + sum(word.contribution for word in result.words)
        assert total == pytest.approx(result.score, abs=1e-3)
        assert max(result.words, key=lambda word: word.contrast).text == "soup"


def test_a_model_that_continues_it_on_many_rows_reads_texts_in_the_same_way(model):
    later = capstext.train(*ordered_texts(520, 3), init=model, set={"epochs": 1, "holdout": 0})
    before, after = (each._pipeline.bundle.network.arrays for each in (model, later))
    assert after["votes.opening"] == before["votes.opening"] > 0
    assert accuracy_of_votes(later) > 0.95
