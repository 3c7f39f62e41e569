"""`audit` finds planted mistakes of each kind, and says where they are."""

import json
import pickle

import numpy as np
import pytest
import several_parts
import toy

import capstext
from capstext.formats.labelled import read_corpus
from capstext.inference.model import pipeline_of
from capstext.labelling.audit import audit_scored
from capstext.labelling.auditing.auditor import expected_mistakes, find_doubts
from capstext.labelling.auditing.evidence import Evidence
from capstext.labelling.auditing.leave_one_out import _PRIOR_WEIGHT, _fit
from capstext.labelling.auditing.review import with_review
from capstext.labelling.doubts import rows_of
from capstext.scoring.discriminant import SHRINKAGE
from capstext.training.blending import budget

PLAIN = toy.QUICK | {"vectors": "none", "epochs": 3}
NEXT = {"food": "sport", "sport": "weather", "weather": "food"}


def spoiled(count, rows):
    texts, labels = toy.texts(count, seed=7)
    return texts, [NEXT[x] if row in rows else x for row, x in enumerate(labels)], labels


def test_planted_labels_are_found_with_their_rows_and_words(tmp_path):
    texts, given, labels = spoiled(180, planted := {4, 30, 77, 101, 158})
    data = toy.write_csv(tmp_path / "data.csv", [*texts, texts[0].upper()], [*given, "sport"])
    data.write_text(f"Export of Monday\n\n{data.read_text()}")
    found = capstext.audit(data, set=PLAIN)
    assert {each.index for each in found} == {*planted, 180}
    assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)
    for each in found:
        assert data.read_text().splitlines()[each.row - 1] == f"{each.text},{each.label}"
        assert each.suggested == labels[each.index % 180]
        assert each.words[0].lower() in toy.CUES[each.suggested] and each.words[0] in each.reason
    assert found.conflicts == [{"text": texts[0], "rows": [4, 184], "labels": ["food", "sport"]}]
    assert "copy in line 4 has food" in next(each.reason for each in found if each.row == 184)
    assert (found.checked, found.pairs) == (181, [])
    assert pickle.loads(pickle.dumps(found)) == json.loads(json.dumps(found))


def test_an_encoder_finds_them_though_copies_agree(encoders):
    texts, given, _ = spoiled(240, planted := {4, 30, 77})
    copies = [4] * 5
    texts, given = texts + [texts[n] for n in copies], given + [given[n] for n in copies]
    found = capstext.audit(texts, given, preset="few-shot", set={"encoder": encoders["plain"]})
    assert {*planted, *range(240, 245)} <= {each.index for each in found}
    assert len(found) < 20
    assert sum(each.words[0] in toy.CUES[each.suggested] for each in found[:8]) > 5


def test_within_its_budget_the_defaults_encoder_judges_alone(encoders):
    texts, given, _ = spoiled(90, {4, 30})
    settings = {"encoder": encoders["plain"]}
    found = capstext.audit(texts, given, set=settings)
    assert found and found == capstext.audit(texts, given, preset="few-shot", set=settings)


def wrong_labels():
    texts, given, _ = spoiled(300, planted := {4, 30, 77, 101, 158, 299})
    return texts, given, planted


def wrong_sets():
    texts, given = toy.mixed_texts(300, seed=5)
    planted = [row for row, labels in enumerate(given) if len(labels) == 1][::40]
    for row in planted:
        given[row] = [NEXT[given[row][0]]]
    return texts, given, set(planted)


def wrong_entities():
    sentences, given = several_parts.entities(200, seed=3)
    planted = [row for row, tags in enumerate(given) if "I-X" in tags][::40]
    for row in planted:
        given[row] = ["O"] * len(given[row])
    return sentences, given, set(planted)


@pytest.mark.parametrize("make", [wrong_labels, wrong_sets, wrong_entities])
def test_past_the_budget_all_is_judged_and_the_encoder_reads_the_doubtful(
    make, encoders, encoded_texts, monkeypatch
):
    monkeypatch.setattr(budget, "USUAL_PIECES", 900)
    reviews = []

    def recorded(*arguments, read, fair):
        reviews.append(read)
        return with_review(*arguments, read=read, fair=fair)

    monkeypatch.setattr("capstext.labelling.auditing.gathering.with_review", recorded)
    inputs, given, planted = make()
    settings = {"encoder": encoders["plain"], "vectors": "none", "epochs": 4, "width": 32}
    found = capstext.audit(inputs, given, set=settings | {"learning_rate": 0.01})
    listed = {each.index for each in found}
    assert planted <= listed and len(listed) < 2 * len(planted)
    assert found.checked == read_corpus(inputs, given).row_counts().sum()
    assert len(encoded_texts) < 0.6 * len(inputs)
    assert planted <= set(reviews[0])


def test_an_encoder_overrules_the_quick_part_where_it_has_proved_better(classifier):
    texts, given, labels = spoiled(400, planted := set(range(0, 400, 10)))
    corpus, manifest = read_corpus(texts, given), pipeline_of(classifier).manifest
    truth = np.equal.outer(labels, manifest.labels)
    draw = np.random.default_rng(0)

    def opinion(rows, skill):
        logits = skill * truth[rows] + draw.normal(size=(len(rows), 3))
        return Evidence(logits.astype(np.float32), lambda questions: [[] for _ in questions])

    def mistakes(evidence):
        return len(planted ^ {each.index for each in find_doubts(corpus, manifest, evidence)})

    quick = opinion(range(400), skill=2.5)
    doubts = expected_mistakes(corpus, manifest, quick.logits)
    read = [*range(100), *(100 + np.argsort(-doubts[100:])[:100]).tolist()]
    good, useless = (
        with_review(corpus, manifest, quick, opinion(read, skill), read=read, fair=100)
        for skill in (6, 0)
    )
    assert mistakes(good) < mistakes(quick) / 3
    assert mistakes(useless) < 1.3 * mistakes(quick)


def test_leaving_one_out_equals_fitting_without_it():
    draw = np.random.default_rng(0)
    rows, given = draw.normal(size=(12, 5)), np.eye(3, dtype=bool)[np.arange(12) % 3]
    weights = draw.uniform(0.2, 1, 12)
    logits, _ = _fit(rows, given, weights, np.arange(12))
    for row in range(12):
        others = np.where(np.arange(12) == row, 0, weights)
        counts = others @ given + _PRIOR_WEIGHT
        means = (given.T * others) @ rows / counts[:, None]
        residues = rows - given @ means
        scatter = (residues.T * others) @ residues + _PRIOR_WEIGHT * means.T @ means
        gaps = rows[row] - means
        distances = (gaps @ np.linalg.inv(scatter + SHRINKAGE * np.eye(5)) * gaps).sum(1)
        np.testing.assert_allclose(logits[row], -distances / 2 / (1 + 1 / (counts + 1)))


def test_two_names_for_one_thing_are_a_pair_and_a_lone_label_is_not_judged(encoders):
    texts, labels = toy.texts(150)
    labels = ["meals" if x == "food" and row % 2 else x for row, x in enumerate(labels)]
    settings = {"encoder": encoders["plain"]}
    found = capstext.audit([*texts, "rain"], [*labels, "odd"], preset="few-shot", set=settings)
    assert [(pair.labels, pair.count) for pair in found.pairs] == [(["food", "meals"], 50)]
    assert found.checked == 150 and "odd" not in [each.label for each in found]


def test_missing_and_stray_labels_of_a_set(multi_label_folder):
    texts, labels = toy.mixed_texts(150, seed=5)
    short, long = (next(n for n, x in enumerate(labels) if len(x) == size) for size in (2, 1))
    given = list(labels)
    given[short], given[long] = labels[short][:1], [*labels[long], NEXT[labels[long][0]]]
    model = pipeline_of(capstext.load(multi_label_folder))
    found = audit_scored(model, model.to_score(read_corpus(texts, given)))
    assert {each.index: each.suggested for each in found} == {n: labels[n] for n in (short, long)}
    missing, stray = sorted(found, key=lambda each: len(each.label))
    assert missing.words[0] in toy.CUES[labels[short][1]] and "Little in the text" in stray.reason


def test_tags_are_judged_word_by_word_at_their_lines(tmp_path):
    sentences, tags = toy.sentences(120, seed=3)
    tags[10][1], tags[70][0] = "PUNCT", "NOUN"
    data = toy.write_columns(tmp_path / "tags.conll", sentences, tags)
    found = capstext.audit(data, set=toy.QUICK | {"epochs": 5})
    assert {(each.index, each.token) for each in found} == {(10, 1), (70, 0)}
    for each in found:
        assert data.read_text().splitlines()[each.row - 1] == f"{each.word}\t{each.label}"
        assert f"Elsewhere “{each.word}” is" in each.reason


def test_a_lone_copy_that_is_right_is_not_outvoted(classifier):
    texts, labels = toy.texts(60, seed=2)
    corpus = read_corpus([*texts, texts[0], texts[0]], [*labels, "sport", "sport"])
    found = audit_scored(pipeline_of(classifier), corpus)
    assert [(each.row, each.suggested) for each in found] == [(61, "food"), (62, "food")]


def test_labels_that_cannot_be_learned_get_a_warning(encoders, caplog):
    labels = np.random.default_rng(0).choice(list("wxyz"), 60)
    capstext.audit(toy.texts(60)[0], labels, preset="few-shot", set={"encoder": encoders["plain"]})
    assert "this audit says little" in caplog.text


def test_several_files_and_folders_are_named(classifier, tmp_path):
    texts, given, _ = spoiled(60, {2, 41})
    (folder := tmp_path / "parts").mkdir()
    files = [toy.write_csv(folder / f"{n}.csv", texts[n:][:30], given[n:][:30]) for n in (0, 30)]
    for data in files, folder:
        found = audit_scored(pipeline_of(classifier), read_corpus(data))
        assert {(each.file[-6:], each.row) for each in found} == {("/0.csv", 4), ("30.csv", 13)}
    toy.write_csv(files[1], texts[:1], ["sport"])
    (conflict,) = audit_scored(pipeline_of(classifier), read_corpus(files)).conflicts
    assert rows_of(conflict) == [f"2 of {file}" for file in files]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": ["a b", "c d"], "labels": ["x", "y"], "set": PLAIN}, "at least 5"),
        ({"data": ["a"], "labels": ["x"], "epochs": 3}, "no keyword 'epochs'"),
        ({"data": [{"a": "b c", "x": "y"}], "label_column": "z"}, "with label_column"),
    ],
)
def test_mistakes_are_named_in_pythons_terms(arguments, message):
    with pytest.raises(capstext.CapstextError, match=message):
        capstext.audit(**arguments)
