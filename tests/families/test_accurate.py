"""What is particular to a transformer under the heads. The contract suite covers the rest."""

import sys

import numpy as np
import pytest
import tiny_encoder
import torch
import toy
import transformers

import capstext
from capstext import CapstextError
from capstext.data.corpus import Corpus
from capstext.data.read_options import ReadOptions
from capstext.data.summary import summarise
from capstext.families.accurate import AccurateClassifier
from capstext.report.page import build_page


def test_words_get_the_pieces_and_states_that_the_whole_text_would(encoders):
    settings = {"encoder": encoders["roberta"], "freeze_encoder": True, "epochs": 1, "holdout": 0}
    model = capstext.train(*toy.texts(30), preset="accurate", set=settings)
    text, scorer = "We saw Bread,soup (again)!", model._pipeline.scorer
    numbered, tables = scorer.look_up([text.split()])
    pieces = tables["pieces"][numbered.ids]
    ids = scorer.transformer.pieces.lookup.tokenizer.encode(text).ids
    assert (pieces[pieces > 0] - 1).tolist() == ids[1:-1]

    original = transformers.AutoModel.from_pretrained(encoders["roberta"])
    states = original(torch.tensor([ids]))[0][0, 1:-1].detach()
    expected = [part.mean(0) for part in states.split((pieces > 0).sum(1).tolist())]
    np.testing.assert_allclose(scorer.transformer(pieces, numbered.sizes), expected, atol=0.03)


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("electra", {"embedding_size": 16}),
        ("albert", {"embedding_size": 16}),
        ("distilbert", {"hidden_dim": 32}),
        ("xlm-roberta", {}),
        ("mpnet", {}),
        ("deberta-v2", {}),
        ("modernbert", {}),
    ],
)
def test_each_common_family_trains_and_exports(kind, changes, tmp_path):
    folder = tiny_encoder.write(tmp_path / "encoder", kind, **changes)
    settings = {"encoder": str(folder), "width": 16, "epochs": 1, "holdout": 0}
    texts, labels = toy.texts(12)
    capstext.train(texts, labels, preset="accurate", set=settings, out=tmp_path / "model")
    model = capstext.load(tmp_path / "model")
    alone, together = model.predict_proba(["soup"]), model.predict_proba(["soup", *texts])
    np.testing.assert_allclose(alone[0], together[0], atol=1e-4)


def test_another_family_is_refused_before_training(tmp_path):
    folder = tiny_encoder.write(tmp_path, "canine")
    with pytest.raises(CapstextError, match="cannot serve as the encoder"):
        capstext.train(*toy.texts(12), preset="accurate", set={"encoder": str(folder)})


@pytest.mark.parametrize(
    ("texts", "words", "affords"),
    [(200, 20, True), (5000, 10, True), (1500, 30, False), (50_000, 10, False)],
)
def test_only_a_short_job_gets_the_larger_encoder(texts, words, affords):
    corpus = Corpus("classify", ["word " * words] * texts, ["a", "b"] * (texts // 2))
    assert ("base" in AccurateClassifier().default_encoder(True, summarise(corpus))) is affords


def test_a_texts_score_does_not_depend_on_those_read_with_it(accurate_classifier):
    texts = [" ".join(["bread", "xqzv" * (n % 4)] * (1 + n % 9)) for n in range(90)]
    alone = [accurate_classifier.predict_proba([text])[0] for text in texts]
    np.testing.assert_allclose(accurate_classifier.predict_proba(texts), alone, atol=1e-4)


def test_fine_tuning_changes_the_encoder(accurate_classifier, encoders):
    name = "encoder.layer.0.output.dense.weight"
    original = transformers.AutoModel.from_pretrained(encoders["bert"]).state_dict()[name]
    tuned = accurate_classifier._pipeline.bundle.network.encoder_weights[f"transformer.{name}"]
    assert np.abs(tuned - original.numpy()).max() > 0.005


def test_windows_give_every_word_its_own_pieces(accurate_tagger):
    pieces = accurate_tagger._pipeline.scorer.transformer.pieces
    words = pieces.of_words(["the", "Zebra", "x" * 40, "dog"] * 30)
    rows, sizes, places = pieces.windows(words, np.array([1, 100, 19]))
    assert len(rows) > 10 and sizes.max() <= 46
    assert rows.ravel()[places.ids].tolist() == words[words > 0].tolist()
    assert (rows[:, 0] == 2).all() and (rows[range(len(rows)), sizes - 1] == 3).all()


def test_a_long_input_is_read_to_its_end(accurate_classifier, accurate_tagger):
    (tags,) = accurate_tagger.predict([["the", "dog", "they", "see"] * 700])
    assert len(tags) == 2800 and tags[-4:] == ["DET", "NOUN", "PRON", "VERB"]
    assert accurate_classifier.predict(["we saw " * 200 + "soup " * 200]) == ["food"]


def test_explanations(accurate_classifier, accurate_tagger):
    text = "We didn't see Bread, " + "again " * 60
    (found,) = accurate_classifier.explain([text])
    assert found.method == "routing"
    total = found.bias + sum(word.contribution for word in found.words)
    assert total == pytest.approx(found.score, abs=1e-3)
    assert [text[w.start : w.end] for w in found.words[:5]] == ["We", "did", "n't", "see", "Bread"]
    (found,) = accurate_tagger.explain(["they walk the dog"], token=1)
    assert (found.method, found.label) == ("occlusion", "VERB")
    assert found.words[0].contribution > 0


def test_a_saved_model_needs_nothing_else(accurate_classifier, encoders, tmp_path):
    accurate_classifier.save(tmp_path / "model")
    for content in toy.read_files(tmp_path / "model").values():
        assert encoders["bert"].encode() not in content and sys.prefix.encode() not in content
    blocked = "import sys; sys.modules.update(torch=None, transformers=None); import capstext"
    script = f"{blocked}; print(capstext.load('model').predict(['soup today']))"
    assert toy.python(script, cwd=tmp_path).stdout == "['food']\n"
    data = toy.write_csv(tmp_path / "data.csv", *toy.texts(30, seed=2))
    assert "oupling" in build_page([tmp_path / "model"], data, ReadOptions())


def test_it_continues_without_the_encoders_folder(accurate_classifier):
    texts, labels = toy.texts(90, seed=3)
    texts, labels = texts + ["the dog house"] * 30, labels + ["pets"] * 30
    model = capstext.train(texts, labels, init=accurate_classifier, set={"epochs": 4, "holdout": 0})
    assert model.predict(["the dog house", "some soup"]) == ["pets", "food"]


def test_without_transformers_the_error_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(CapstextError, match=r"pip install .*'transformers"):
        capstext.train(*toy.texts(30), preset="accurate")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "accurate", "vectors": "none"}, "vectors is a setting of the fast preset"),
        (
            {"preset": "fast", "set": {"encoder": "a/b"}},
            "of the few-shot preset or accurate preset",
        ),
        ({"preset": "accurate", "set": {"encoder": "./absent"}}, "no folder ./absent"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(CapstextError, match=message):
        capstext.train(*toy.texts(30), **options)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [("config.json", "{}", "cannot serve"), ("model.safetensors", None, "no model.safetensors")],
)
def test_a_folder_that_is_no_encoder(tmp_path, file, content, message):
    path = tiny_encoder.write(tmp_path, "bert") / file
    path.write_text(content) if content else path.unlink()
    with pytest.raises(CapstextError, match=message):
        capstext.train(*toy.texts(30), preset="accurate", set={"encoder": str(tmp_path)})
