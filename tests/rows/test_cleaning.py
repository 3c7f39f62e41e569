import random

import pytest
import toy
import toy_rows

import capstext
from capstext.inference.model import pipeline_of
from capstext.text.cleaning import Cleaner, sentence_keys

MESSAGE = "My card is blocked."
DISCLAIMER = "This email is confidential and meant only for its addressee."
clean = Cleaner(quotes=True, signatures=True, sentences=sentence_keys(DISCLAIMER))


def rule_of(model):
    return pipeline_of(model).manifest.rows


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "trimming",
    [
        "\n\nOn Mon, 3 Mar 2025 at 10:58, Support <a@example.com> wrote:\n> Old\n> news",
        "\n\nOn Mon, 3 Mar 2025 at 10:58, Support\n<a@example.com> wrote:\n\nOld news",
        " On 3 Mar 2025, Support wrote: > Old > news",
        "\n\nAm 03.03.2025 um 10:58 schrieb Support <a@example.com>:\n> Alt",
        "\n\nLe 3 mars 2025, Support a écrit :\n> Vieux",
        "\n-----Original Message-----\nOld news",
        "\n\nFrom: Support\nSent: Monday\nSubject: Old\n\nnews",
        "\n\nKind regards,\nThe Buyer\n+44 7700 900215",
        "\n-- \nThe Buyer, who says a good deal more in this signature than most",
        "\n\nSent from my phone",
        f"\n\n{DISCLAIMER}",
        " " + DISCLAIMER.upper().replace(" AND ", "\nAND "),
    ],
)
def test_trimmings_become_spaces(trimming, line_end):
    text = (MESSAGE + trimming).replace("\n", line_end)
    assert (clean(text).strip(), len(clean(text))) == (MESSAGE, len(text))


@pytest.mark.parametrize(
    "text",
    [
        "> All of this is quoted",
        DISCLAIMER,
        "On 3 March I wrote: please close the account.",
        "Hello\nThanks,\nbut the card that you sent me is still blocked",
        "Hello\nThanks\nWhy is it blocked?",
        "See below\n---------- Forwarded message ---------\nFrom: A\nDate: Monday\n\nIt is blocked",
        "See below\n\nBegin forwarded message:\n\n> From: A\n> It is blocked",
        "Where is my money?\nSent from my savings account on Monday\nIt never arrived",
        "Hello\nThanks!\nIt is blocked again.",
        "I paid 5 -- no, 6 > 5",
    ],
)
def test_a_message_is_kept_whole(text):
    assert clean(text) == text


def test_a_message_that_is_forwarded_below_a_signature_is_kept():
    text = f"See\nSent from my iPhone\n\nBegin forwarded message:\n{MESSAGE}\n-- \nThe Buyer"
    assert " ".join(clean(text).split()) == f"See Begin forwarded message: {MESSAGE}"


def test_an_answer_between_quotes_is_kept():
    text = "On 3 March, Support wrote:\n> Which card?\nThe blue one\n> Since when?\nMonday"
    assert clean(text).split() == ["The", "blue", "one", "Monday"]


def test_the_saved_model_leaves_out_what_misled_it(email_model, tmp_path):
    email_model.save(tmp_path / "model")
    loaded = capstext.load(tmp_path / "model")
    texts, labels = toy_rows.emails(60, seed=1)
    assert loaded.evaluate(texts, labels).accuracy > 0.95
    (found,) = loaded.explain(texts[:1])
    assert "".join(word.text for word in found.words) == texts[0].split("\n")[0].replace(" ", "")
    assert found.bias + sum(word.contribution for word in found.words) == pytest.approx(found.score)


def test_quotes_stay_where_they_hold_the_answer():
    texts, labels = toy.texts(90)
    draw = random.Random(0)
    replies = [f"{' '.join(draw.choices(toy.FILLERS, k=6))}\n> {text}" for text in texts]
    assert rule_of(toy_rows.train(replies, labels)) is None


def test_a_recurring_sentence_stays_if_it_tells_the_label():
    texts, labels = toy_rows.emails(120)
    telling = "Please cancel my whole subscription today."
    texts = [
        f"{DISCLAIMER} {telling if label == 'food' else ''} {text}" if n % 2 else text
        for n, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]
    left_out = set(rule_of(toy_rows.train(texts, labels)).cleaning.sentences)
    assert left_out >= sentence_keys(DISCLAIMER)
    assert left_out.isdisjoint(sentence_keys(telling))
