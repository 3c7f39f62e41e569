"""Train from descriptions of the labels and a pile of texts, with no labelled row or a few."""

import json
import logging

import numpy as np
import pytest
import torch
import toy
from commands import run
from torch.nn.functional import normalize

import capstext
from capstext import CapstextError
from capstext.data.corpus import Corpus
from capstext.data.descriptions import DescribedPile
from capstext.inference.model import pipeline_of
from capstext.nn.linear_votes import LinearVotes, main_axes
from capstext.training.describing.confidence import honest_scale
from capstext.training.describing.self_training import Evidence, self_train
from capstext.training.job import Job
from capstext.training.planning.described import with_sampled_pile

# Each names half of its label's cues. The others must be learned from the pile.
DESCRIPTIONS = {label: " ".join(cues[:2]) for label, cues in toy.CUES.items()}
PILE, TRUTH = toy.topical_texts(150)
TEST = toy.topical_texts(90, seed=1)


@pytest.fixture(scope="module")
def settings(encoders):
    return {"encoder": encoders["plain"], "epochs": 4, "scored_examples": 0}


@pytest.fixture(scope="module")
def model(settings):
    return capstext.train(PILE, descriptions=DESCRIPTIONS, set=settings)


def test_the_pile_teaches_words_that_no_description_has(model):
    assert model.evaluate(*TEST).accuracy >= 0.9
    unnamed = [" ".join(cues[2:]) for cues in toy.CUES.values()]
    assert model.predict(unnamed) == list(toy.CUES)


def test_it_is_a_model_like_any_other(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = capstext.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict_proba(TEST[0]), model.predict_proba(TEST[0]), 1e-4)
    assert loaded.validation is None
    (explanation,) = loaded.explain(["we saw rain storm today"])
    assert explanation.label == "weather"
    continued = capstext.train(*toy.topical_texts(12, seed=2), init=loaded, set={"epochs": 2})
    assert continued.evaluate(*TEST).accuracy >= 0.9
    student = capstext.train(PILE, TRUTH, teacher=loaded, vectors="none", set=toy.QUICK)
    assert student.evaluate(*TEST).accuracy >= 0.9


def test_novelty_takes_its_scale_from_the_pile(model):
    answers = model.predict([*TEST[0], "zzq xxv kkj"], max_novelty=0.95)
    assert answers[-1] is None and answers[:-1].count(None) <= 0.15 * len(TEST[0])


def test_the_piles_texts_are_still_to_be_labelled_and_are_not_saved(model, tmp_path):
    assert len(model.suggest(PILE, 20)) == 20
    model.save(tmp_path / "model")
    saved = b"".join(toy.read_files(tmp_path / "model").values())
    assert not any(text.encode() in saved for text in PILE)


def test_rows_may_bring_a_label_and_a_label_may_have_no_rows(settings):
    labels = ["7" if true == "weather" and n < 18 else None for n, true in enumerate(TRUTH)]
    described = {label: DESCRIPTIONS[label] for label in ("food", "sport")}
    model = capstext.train(PILE, labels, descriptions=described, set=settings)
    truth = ["7" if label == "weather" else label for label in TEST[1]]
    assert model.evaluate(TEST[0], truth).accuracy >= 0.9


def test_rows_overrule_descriptions_that_are_wrong(settings):
    swapped = DESCRIPTIONS | {"food": DESCRIPTIONS["sport"], "sport": DESCRIPTIONS["food"]}
    labels = TRUTH[:90] + [None] * 60
    model = capstext.train(PILE, labels, descriptions=swapped, set=settings)
    assert model.evaluate(*TEST).accuracy >= 0.9 and model.validation.accuracy >= 0.8


def test_dev_data_scores_a_model_that_has_no_rows(settings):
    model = capstext.train(PILE, descriptions=DESCRIPTIONS, dev=TEST, set=settings)
    assert model.validation.count == 90 and model.validation.accuracy >= 0.9


def test_hundreds_of_rows_get_a_quick_part_as_they_would_alone(settings):
    texts, labels = toy.topical_texts(330, seed=3)
    quick = {"vectors": "none", "epochs": 1, "width": 16, "refit": False}
    model = capstext.train(
        texts + PILE, labels + [None] * 150, descriptions=DESCRIPTIONS, set=settings | quick
    )
    assert pipeline_of(model).manifest.config.preset == "fast"
    assert model.evaluate(*TEST).accuracy >= 0.9


def test_the_command_shows_how_the_texts_were_shared_out(settings, tmp_path):
    texts = [*PILE, "\x1b[2Jbread cheese"]
    survey = toy.write_csv(tmp_path / "s.csv", texts, ["north"] * 151, ("Answer", "Region"))
    described = toy.write_csv(
        tmp_path / "d.csv", *zip(*DESCRIPTIONS.items(), strict=True), ("label", "description")
    )
    command = "train", survey, "--descriptions", described, *toy.set_flags(settings), "--out"
    printed = run(*command, tmp_path / "a")
    assert "capstext suggest" in printed and "\x1b" not in printed
    assert sum(text in printed for text in PILE) >= 3

    summary = json.loads(run(*command, tmp_path / "b", "--json"))
    assert summary["scores"] is None and summary["warnings"]
    assert sum(share["count"] for share in summary["shares"]) == 151
    model = capstext.load(tmp_path / "b")
    for share in summary["shares"]:
        assert model.predict(share["examples"]) == [share["label"]] * 2


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"descriptions": {"food": "bread"}}, "only one label"),
        ({"descriptions": ["1", "2"]}, "1, 2"),
        ({"preset": "fast"}, "preset"),
        ({"vectors": "none"}, "encoder"),
        ({"set": {"linear_votes": False, "encoder": "./none"}}, "linear votes"),
        ({"task": "tag"}, "tagger"),
        ({"init": "model"}, "init"),
        ({"folds": 3, "set": {"encoder": "./none"}}, "folds"),
        ({"data": PILE[:3]}, "only 3"),
    ],
)
def test_what_cannot_be_learned_from_descriptions_is_refused(options, named):
    with pytest.raises(CapstextError, match=named) as raised:
        capstext.train(**{"data": PILE, "descriptions": DESCRIPTIONS} | options)
    assert "--" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,answer\n1,It broke at once\n2,It was far too slow\n"),
        ("a.csv", "text,label\nIt broke at once,\nIt was far too slow,\n"),
        ("a.txt", "It broke at once\nToo slow for me\n"),
    ],
)
def test_a_file_without_labels_is_shown_both_routes(make, name, content, tmp_path):
    path = make(name, content)
    with pytest.raises(CapstextError, match=r"--descriptions.*themes"):
        run("train", path, "--out", tmp_path / "model")
    with pytest.raises(CapstextError, match=r" descriptions.*themes"):
        capstext.train(path)


def test_a_large_pile_is_sampled_throughout(caplog):
    texts = [f"text {number}" for number in range(20_000)]
    job = Job(corpus=Corpus("classify", [], []), settings={}, pile=DescribedPile({}, texts))
    with caplog.at_level(logging.INFO, "capstext"):
        kept = with_sampled_pile(job, None).pile.texts
    assert len(set(kept)) == 5000 and "20,000" in caplog.text
    assert 2200 < len(set(kept) & set(texts[10_000:])) < 2800
    assert len(with_sampled_pile(job, seconds=22).pile.texts) < 1000


def mixture(shares, count, seed):
    """Draw texts around the labels' true means, which have a common part, as encoders' do."""
    means = normalize(torch.randn(len(shares), 200, generator=torch.manual_seed(0)))
    draw = torch.manual_seed(seed)
    labels = torch.multinomial(torch.tensor(shares), count, replacement=True, generator=draw)
    return 0.05 + means[labels] + 0.22 * torch.randn(count, 200, generator=draw), labels, means


def descriptions_near(means):
    return 0.05 + means + 0.1 * torch.randn(means.shape, generator=torch.manual_seed(3))


def sort(texts, pile, described, rows=None, labels=None):
    """Learn from the pile and any labelled rows, and return the texts' confidences and answers."""
    known = pile if rows is None else torch.cat([rows, pile])
    targets = torch.eye(len(described))[labels if rows is not None else []]
    directions = normalize(known - known.mean(0))
    sorter = self_train(
        Evidence(
            texts=directions,
            targets=targets,
            descriptions=normalize(described - described.mean(0)),
            cosines=normalize(known) @ normalize(described).T,
            axes=normalize(main_axes(directions)[:100]),
        )
    )
    return sorter.logits(normalize(texts - known.mean(0))).softmax(1).max(1)


def share(is_true):
    return is_true.float().mean()


@pytest.mark.parametrize("shares", [[0.25] * 4, [0.7, 0.1, 0.1, 0.1]])
def test_the_pile_helps_whether_or_not_the_labels_are_equally_common(shares):
    pile, _, means = mixture(shares, 600, seed=1)
    texts, truth, _ = mixture(shares, 2000, seed=2)
    described = descriptions_near(means)
    confidences, answers = sort(texts, pile, described)
    by_cosine = share((texts @ normalize(described).T).argmax(1) == truth)
    assert share(answers == truth) > max(by_cosine + 0.05, confidences.mean())
    assert share(answers == 0) == pytest.approx(shares[0], abs=0.04)


def test_a_few_rows_that_are_not_typical_do_no_harm():
    pile, _, means = mixture([0.25] * 4, 600, seed=1)
    texts, truth, _ = mixture([0.25] * 4, 2000, seed=2)
    rows, labels, _ = mixture([0.25] * 4, 40, seed=4)
    # Each label's rows come from one corner of it, as a file's first rows may.
    rows = rows + 2 * normalize(torch.randn(4, 200, generator=torch.manual_seed(5)))[labels]
    _, without = sort(texts, pile, descriptions_near(means))
    _, answers = sort(texts, pile, descriptions_near(means), rows, labels)
    assert share(answers == truth) > share(without == truth) - 0.02


def test_ten_rows_of_each_label_overturn_swapped_descriptions_in_a_large_pile():
    pile, _, means = mixture([0.25] * 4, 1500, seed=1)
    texts, truth, _ = mixture([0.25] * 4, 2000, seed=2)
    rows, labels, _ = mixture([0.25] * 4, 40, seed=4)
    _, answers = sort(texts, pile, descriptions_near(means)[[1, 0, 2, 3]], rows, labels)
    assert share(answers == truth) > 0.9


def test_confidence_is_low_where_texts_that_are_alike_get_different_answers():
    texts, labels, _ = mixture([0.25] * 4, 400, seed=1)
    texts, logits = normalize(texts - texts.mean(0)), 10 * torch.eye(4)

    def confidence(answers):
        scale = honest_scale(texts, logits[answers], first_answers=answers)
        return (scale * logits[answers]).softmax(1).amax(1).mean()

    assert confidence(torch.arange(400) % 4) < 0.4 < 0.6 < confidence(labels)


def test_the_votes_give_the_probabilities_of_the_classifier_that_they_adopt():
    torch.manual_seed(0)
    weight, bias, texts = torch.randn(3, 8), torch.randn(3), torch.randn(5, 8)
    votes = LinearVotes([8], 3)
    votes.adopt(
        weight=weight,
        bias=bias,
        centre=torch.zeros(8),
        means=torch.randn(3, 8),
        counts=torch.ones(3),
        residues=torch.randn(4, 8),
    )
    wanted = (normalize(texts) @ weight.T + bias).softmax(1)
    torch.testing.assert_close(votes(texts).softmax(1), wanted)
