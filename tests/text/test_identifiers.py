"""A saved model holds no e-mail address, long number or code of its training data."""

import json
import random
import re
import runpy

import numpy as np
import pytest
import tiny_encoder
import toy
from commands import run
from hypothesis import given
from hypothesis import strategies as st

import capstext
from capstext import native
from capstext.inference.model import pipeline_of
from capstext.text.feature_names import character_ngrams
from capstext.text.featuriser import Featuriser
from capstext.text.identifiers import masked
from capstext.text.masking import masked_inputs, masked_texts
from capstext.text.sentences import split_tokens
from capstext.training.identifiers import forgetting_identifiers

SECRETS = {
    "4000123456785185": ["4000123456785185", "5185"],
    "7391 8264 5173 9046": ["7391", "8264", "5173", "9046"],
    "zebulon.quaxley86@vorpalmail.example": ["zebulon", "quaxley", "vorpalmail"],
    "ORD-83652": ["83652", "3652"],
    "X7K9QP": ["x7k9qp", "k9qp"],
}


def texts_with_secrets(count):
    texts, labels = toy.texts(count)
    secrets = list(SECRETS) * count
    return [f"{text} {secret} again" for text, secret in zip(texts, secrets, strict=False)], labels


def sentences_with_secrets(count):
    secrets = (list(SECRETS) * count)[:count]
    words = [["we", "saw", *secret.split(), "today"] for secret in secrets]
    return words, [["O", "O", "B-ID", *["I-ID"] * (len(each) - 4), "O"] for each in words]


def secrets_in(folder):
    """List the parts of secrets that any string of the folder's JSON files holds."""
    files = (path.read_text("utf-8") for path in folder.rglob("*.json"))
    strings = [each for text in files for each in re.findall(r'"(?:[^"\\]|\\.)*"', text)]
    listed = " ".join(map(json.loads, strings)).lower()
    return [part for parts in SECRETS.values() for part in parts if part in listed]


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("card 4000123456785185.", "card 0000000000000000."),
        ("call +44 (0) 7700 900215", "call +00 (0) 0000 000000"),
        ("06 12 34 56 78", "00 00 00 00 00"),
        ("<José.Núñez+a@correo.es>", "<Xxxx.Xxxxx+x@xxxxxx.xx>"),
        ("GB29 6016 1331", "XX00 0000 0000"),
        ("B27460/8, ORD-83652", "X00000/0, ORD-00000"),
        ("ref X7K9QP", "ref X0X0XX"),
        ("sk_live_abcDEFghiJKLmn42op", "sk_live_xxxXXXxxxXXXxx00xx"),
        ("4000–1234–5678, 555\u20110142", "0000–0000–0000, 000\u20110000"),
        ("4000,1234,5678", "0000,0000,0000"),
        ("to pat.o'brien@mail.ie, r&d@mail.ie", "to xxx.x'xxxxx@xxxx.xx, x&x@xxxx.xx"),
        ("taro＠mail.jp /u?ann%40mail.com", "xxxx＠xxxx.xx /u?xxx%00xxxx.xxx"),
        ("to ann . lee @ mail . co . uk . Then", "to xxx . xxx @ xxxx . xx . xx . Then"),
        ("to ann @mail.com or ann .lee@mail.com", "to xxx @xxxx.xxx or xxx .xxx@xxxx.xxx"),
        ("订单１２３４５６号", "订单000000号"),
    ],
)
def test_an_identifier_becomes_its_shape(text, shape):
    assert masked(text) == shape


@pytest.mark.parametrize(
    "text",
    [
        "in 1999 for $4.99",
        "error 404 or E4012",
        "iPhone15, H1N1, 1080p",
        "@ann at 10:30",
        "1,250,000 in 2019, 2020",
        "meet me @ home . Then thank @ann . It is",
    ],
)
def test_short_numbers_and_names_stay(text):
    assert masked(text) == text


@pytest.mark.parametrize("address", ["pat.o'brien@mail.ie", "r&d@mail.org", "taro＠mail.co.jp"])
def test_an_address_that_a_tagger_reads_as_several_words_is_masked_whole(address):
    (words,) = masked_inputs([split_tokens(f"Ask {address}. Then wait")])
    assert "".join(words) == f"Ask{masked(address)}.Thenwait"


@given(st.text("aZ09٣๑é\u0301\u200b@.-/( \n号"))
def test_texts_and_their_chunks_are_masked_alike_and_keep_their_words(text):
    words_in = Featuriser("words").words_in
    (whole,), (chunks,) = masked_texts([text]), masked_inputs([text.split()])
    assert words_in(whole) == words_in(" ".join(chunks))
    assert len(words_in(whole)) == len(words_in(text))


def test_native_code_passes_over_texts_that_can_hold_none(native_code):
    texts = ["", "plain", "é", "a1b2cd", "a@b", "é٣", "号@", "😀9", "²", "in 1999", "＠"]
    assert native.core.may_hold_identifiers(texts) == [3, 4, 5, 6, 7, 10]


@pytest.mark.parametrize("make", [texts_with_secrets, sentences_with_secrets])
def test_a_model_and_its_export_hold_none(make, tmp_path):
    inputs, labels = make(30)
    model = capstext.train(inputs, labels, vectors="none", set=toy.QUICK, out=tmp_path / "model")
    run("export", tmp_path / "model", "--out", tmp_path / "kit")
    assert secrets_in(tmp_path / "model") == secrets_in(tmp_path / "kit") == []
    kit = runpy.run_path(str(tmp_path / "kit" / "predict.py"))["Exported"](tmp_path / "kit")
    key = "confidence" if model.task == "classify" else "confidences"
    for each, ours in zip(inputs[:5], model.annotate(inputs[:5]), strict=True):
        assert kit.predict(each)[key] == pytest.approx(ours[key], abs=1e-3)


@pytest.mark.parametrize("make", [texts_with_secrets, sentences_with_secrets])
def test_the_features_beside_an_encoder_hold_none(make, encoders, tmp_path):
    settings = tiny_encoder.SETTINGS | {"encoder": encoders["bert"], "epochs": 1, "holdout": 0}
    capstext.train(*make(15), preset="accurate", set=settings, out=tmp_path / "model")
    assert secrets_in(tmp_path / "model") == []


def test_an_address_that_spans_cut_is_not_kept_in_pieces(tmp_path):
    text = "write to zebulon.quaxley@vorpalmail.com today"
    spans = [[9, 24, "USER"], [25, 35, "ORG"]]
    rows = [{"text": f"{text} {word}", "label": spans} for word in "abcdefgh"]
    settings = toy.QUICK | {"epochs": 1, "holdout": 0}
    capstext.train(rows, vectors="none", set=settings, out=tmp_path / "model")
    assert secrets_in(tmp_path / "model") == []


def test_a_student_learns_none_from_fragments(classifier, tmp_path):
    settings = toy.QUICK | {"epochs": 1, "teacher_copies": 5, "holdout": 0}
    options = {"teacher": classifier, "vectors": "none", "out": tmp_path / "model"}
    capstext.train(*texts_with_secrets(30), set=settings, **options)
    assert secrets_in(tmp_path / "model") == []


def test_they_are_kept_if_asked_and_struck_out_when_training_continues(tmp_path, caplog):
    settings = toy.QUICK | {"epochs": 1, "mask_identifiers": False}
    capstext.train(*texts_with_secrets(30), vectors="none", set=settings, out=tmp_path / "first")
    assert {"4000123456785185", "zebulon"} <= set(secrets_in(tmp_path / "first"))
    capstext.train(*toy.texts(30), init=tmp_path / "first", out=tmp_path / "second")
    assert secrets_in(tmp_path / "second") == []
    assert "may still list parts" in caplog.text


def test_a_continued_tagger_lists_no_affix_of_an_identifier(tmp_path):
    sentences = [["we", "saw", secret, "today"] for secret in SECRETS if " " not in secret] * 5
    tags = [["O", "O", "B-ID", "O"]] * len(sentences)
    settings = toy.QUICK | {"epochs": 1, "mask_identifiers": False}
    first = capstext.train(sentences, tags, vectors="none", set=settings, out=tmp_path / "first")
    assert {"5185", "3652", "k9qp"} <= set(secrets_in(tmp_path / "first"))
    new = [["we", "saw", "it", "today"]] * len(tags)
    capstext.train(new, tags, init=first, set={"epochs": 1}, out=tmp_path / "second")
    assert secrets_in(tmp_path / "second") == []


def test_striking_them_out_leaves_the_ordinary_words():
    settings = toy.QUICK | {"epochs": 1, "mask_identifiers": False}
    model = capstext.train(*texts_with_secrets(60), vectors="none", set=settings)
    names = forgetting_identifiers(pipeline_of(model).bundle).network.vocabulary["ngrams"]
    words = {word for text in toy.texts(60)[0] for word in text.split()}
    assert {name for word in words for name in character_ngrams(word)} <= set(names)


def test_the_shape_still_decides_a_label_and_explanations_show_the_real_words():
    draw = random.Random(0)

    def row(kind):
        number = draw.randrange(10**15, 10**16)
        return f"it is {number}" if kind == "card" else f"it is {number % 90000 + 10000}"

    labels = ["card", "order"] * 20
    model = capstext.train(list(map(row, labels)), labels, vectors="none", set=toy.QUICK)
    new = list(map(row, labels[:4]))
    assert model.predict(new) == labels[:4]
    probabilities = model.predict_proba(new)
    np.testing.assert_allclose(probabilities[0], probabilities[2], atol=1e-6)
    assert [word.text for word in model.explain(new[:1])[0].words] == new[0].split()
