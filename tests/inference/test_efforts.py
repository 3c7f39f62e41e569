"""What a model of several parts answers at each effort, and how it explains that."""

import json
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
import several_parts
import toy

import capstext
from capstext import CapstextError
from capstext.inference.model import pipeline_of

EFFORTS = "quick", "balanced", "best"
TEXTS = several_parts.TEXTS
ODD = ["", " ", "don't SOUP, can’t", "今天下雨 rain", "\u200b", "a@b.example 4526514451850984 goal"]
SENTENCES = several_parts.SENTENCES


@pytest.fixture(scope="module")
def model(joined_classifier):
    return joined_classifier


@pytest.fixture(scope="module")
def label_sets(joined_label_sets):
    return joined_label_sets


@pytest.fixture(scope="module")
def tagger(joined_tagger):
    return joined_tagger


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    model.save(folder := tmp_path_factory.mktemp("parts") / "model")
    return folder


def stages_of(model, examples):
    return pipeline_of(model).scorer.read(examples)[1]


def alone(model):
    return [capstext.Model(part) for part in pipeline_of(model).bundle.parts]


def test_best_weighs_every_part_and_quick_is_the_first_alone(model):
    logs = [np.log(part.predict_proba(TEXTS)) for part in alone(model)]
    expected = np.exp(0.4 * logs[0] + 0.4 * logs[1] + 0.7 * logs[2])  # the labels are even
    expected /= expected.sum(1, keepdims=True)
    np.testing.assert_allclose(model.predict_proba(TEXTS, effort="best"), expected, atol=0.01)
    np.testing.assert_allclose(
        model.predict_proba(TEXTS, effort="quick"), np.exp(logs[0]), atol=1e-6
    )


def test_balanced_passes_on_only_what_is_doubted(model):
    stages = stages_of(model, TEXTS)
    quick, balanced, best = (model.predict_proba(TEXTS, effort=effort) for effort in EFFORTS)
    assert set(stages) == {0, 1, 2}
    assert quick[stages == 0].max(1).min() > quick[stages > 0].max(1).max()
    np.testing.assert_allclose(balanced[stages == 0], quick[stages == 0], atol=1e-5)
    np.testing.assert_allclose(balanced[stages == 2], best[stages == 2], atol=1e-4)
    np.testing.assert_array_equal(model.predict_proba(TEXTS), balanced)


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("kind", ["model", "label_sets", "tagger"])
def test_an_answer_does_not_depend_on_its_batch(kind, effort, request):
    model = request.getfixturevalue(kind)
    inputs = [*SENTENCES[:10], [], ["the", "zebra"]] if kind == "tagger" else TEXTS[:10] + ODD
    together = model.predict_proba(inputs, effort=effort)
    for one, expected in zip(inputs, together, strict=True):
        np.testing.assert_allclose(
            model.predict_proba([one], effort=effort)[0], expected, atol=1e-4
        )
    assert model.predict([], effort=effort) == []


@pytest.mark.parametrize("effort", ["balanced", "best"])
@pytest.mark.parametrize("kind", ["model", "label_sets"])
def test_terms_add_up_to_the_odds_that_are_predicted(kind, effort, request):
    model = request.getfixturevalue(kind)
    texts = TEXTS + ODD
    probabilities = model.predict_proba(texts, effort=effort).astype(float)
    logits = np.log(probabilities) - (np.log1p(-probabilities) if kind == "label_sets" else 0)
    for text, row, found in zip(texts, logits, model.explain(texts, effort=effort), strict=True):
        assert found.method == "routing" and found.text == text
        contributions = sum(word.contribution for word in found.words)
        assert found.bias + contributions == pytest.approx(found.score, abs=2e-3)
        contrasts = sum(word.contrast for word in found.words)
        assert found.margin_bias + contrasts == pytest.approx(found.margin, abs=2e-3)
        assert [text[word.start : word.end] for word in found.words] == [
            w.text for w in found.words
        ]
        if found.words:
            own, rival = (row[model.labels.index(each)] for each in (found.label, found.against))
            assert found.margin == pytest.approx(own - rival, abs=0.02)
            assert own == row.max()


def test_a_head_without_terms_is_explained_by_leaving_words_out(encoders):
    model = several_parts.joined(toy.texts(60), [encoders["plain"]], TEXTS, arch="cnn")
    (found,) = model.explain(["we saw soup today"], effort="best")
    whole, without = model.predict_proba(["we saw soup today", "we saw today"], effort="best")
    label = model.labels.index(found.label)
    assert found.method == "occlusion"
    assert found.words[2].contribution == pytest.approx(whole[label] - without[label], abs=1e-4)
    explained = model.explain(TEXTS[:8] + ODD)
    assert [each.label for each in explained] == model.predict(TEXTS[:8] + ODD)


def test_a_sentence_with_a_new_word_always_reaches_the_encoder(tagger):
    stages = stages_of(tagger, SENTENCES)
    sure = SENTENCES[int(np.flatnonzero(stages == 0)[0])]
    assert list(stages_of(tagger, [sure, [*sure, "Zorblax"]])) == [0, 1]


def test_a_tag_is_explained_with_the_confidence_that_it_was_given(tagger):
    sentences = [*SENTENCES[:8], ["the", "Zorblax", "."]]
    assert set(stages_of(tagger, sentences)) == {0, 1}
    explained = tagger.explain(sentences, token=1)
    for found, tagged in zip(explained, tagger.annotate(sentences), strict=True):
        assert found.label == tagged.tags[1] and [w.text for w in found.words] == tagged.tokens
        assert found.confidence == pytest.approx(tagged.confidences[1], abs=1e-3)
        assert any(word.contribution for word in found.words)


def test_novelty_is_judged_by_the_last_part_unless_quick(model):
    quick, _, last = alone(model)
    for effort, part in ("quick", quick), ("balanced", last):
        found = model.annotate(TEXTS, max_novelty=1, effort=effort)
        expected = part.annotate(TEXTS, max_novelty=1)
        assert [each.novelty for each in found] == [each.novelty for each in expected]
    np.testing.assert_allclose(model.embed(TEXTS), last.embed(TEXTS), atol=1e-6)
    assert len(model.suggest(TEXTS, count=3)) == 3


def test_the_quick_parts_novelty_never_stands_in_for_an_encoders(model):
    bundle = pipeline_of(model).bundle
    bare = tuple(replace(part, components=(part.network,)) for part in bundle.later_parts)
    lacking = capstext.Model(replace(bundle, later_parts=bare))
    assert lacking.predict(["some soup"], max_novelty=1, effort="quick") == ["food"]
    with pytest.raises(CapstextError, match="needs data that this"):
        lacking.predict(["some soup"], max_novelty=1)


@pytest.mark.parametrize("effort", EFFORTS)
def test_a_saved_or_pickled_model_keeps_its_answers_and_its_effort(model, folder, effort):
    loaded = capstext.load(folder, effort=effort)
    for copy in loaded, pickle.loads(pickle.dumps(loaded)):
        np.testing.assert_array_equal(
            copy.predict_proba(TEXTS), model.predict_proba(TEXTS, effort=effort)
        )
        assert copy.annotate(TEXTS, effort="best") == model.annotate(TEXTS, effort="best")


def test_quick_reads_no_encoder_and_notices_if_they_are_replaced(folder, classifier, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    for file in copy.glob("part*"):
        file.write_bytes(b"")
    quick = capstext.load(copy, effort="quick")
    assert quick.predict(["some soup"]) == ["food"]
    with pytest.raises(CapstextError, match="damaged"):
        capstext.load(copy)
    classifier.save(copy)
    with pytest.raises(CapstextError, match="Load the model again"):
        quick.predict(["some soup"], effort="best")


@pytest.mark.parametrize("effort", ["quick", "balanced"])
@pytest.mark.parametrize("damage", ["output", "files"])
def test_a_wrong_entry_of_a_later_part_is_reported(damage, effort, folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    header = json.loads((copy / "model.json").read_text())
    last = header["later_parts"][-1]
    if damage == "output":
        last["output"] = "unheard-of"
    else:
        last["components"][-1]["files"] = []
    (copy / "model.json").write_text(json.dumps(header))
    with pytest.raises(CapstextError, match="damaged"):
        capstext.load(copy, effort=effort).predict(TEXTS, max_novelty=1, effort="best")


def test_labels_that_are_renamed_by_hand_are_those_of_every_part(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    header = json.loads((copy / "model.json").read_text())
    (copy / "model.json").write_text(json.dumps(header | {"labels": ["meals", "sport", "weather"]}))
    assert capstext.load(copy).explain(["some soup"], effort="best")[0].label == "meals"


def test_a_model_of_one_part_ignores_the_effort_but_not_a_wrong_one(classifier, model):
    assert classifier.annotate(TEXTS, effort="best") == classifier.annotate(TEXTS, effort="quick")
    for each in classifier, model:
        with pytest.raises(CapstextError, match="effort takes quick, balanced or best"):
            each.predict(TEXTS, effort="fast")


def test_the_commands_take_an_effort(model, folder, tmp_path):
    data = toy.write_csv(tmp_path / "data.csv", TEXTS, model.predict(TEXTS, effort="quick"))
    lines = toy.run("predict", folder, data, "--format", "jsonl", "--effort", "best").stdout
    confidences = [json.loads(line)["confidence"] for line in lines.splitlines()]
    assert confidences == [each.confidence for each in model.annotate(TEXTS, effort="best")]
    scores = toy.run("evaluate", folder, data, "--json", "--effort", "quick").stdout
    assert json.loads(scores)["accuracy"] == 1
    assert model.predict(TEXTS) != model.predict(TEXTS, effort="quick")
