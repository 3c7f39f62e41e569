import io
import itertools
import logging
import sys

import pytest

from capstext.data.read_options import ReadOptions
from capstext.formats.inputs import inputs_from_text, open_inputs


def read(source, task="classify", labels=(), pretokenized=False, **options):
    inputs = open_inputs(
        source,
        task=task,
        options=ReadOptions(**options),
        hints=None,
        pretokenized=pretokenized,
        known_labels=labels,
    )
    return [record.tokens if task == "tag" else record.text for record in inputs]


PLAIN = [
    ["Well, that was fun", "No, not again", "Yes, please"],
    ["Question, how do I pay", "Hello, is it open"],
    ["it works, good", "it broke, bad"],
    ["review", "", "a comment"],
    ["1 star is too many"],
    ["good food here", "bad service though", "we left early"],
    ["I liked it", "I hated it", "I slept", "I left"],
    ['"An open quote', "[note] {x}", "a\x85b\u2028c"],
    ["use the __label__x prefix", "It costs 1,000"],
    ["2 days late", "3 items missing", "10 out of 10"],
    ["Send a question, comment, review, or idea."],
    ["Send a question, comment, review, or idea."] * 4,
    ["question, comment, review"],
    ["Hi, Ann, Bob, Cy", "A question, comment, review, or idea", "Red, green, blue, black"],
    ["Leave a note; message; review; whatever you like best", "One; two; three; four"],
    ["It costs 1,000", "We paid 12,500"],
    ["we went to town\tand then came home"],
    [],
]


@pytest.mark.parametrize("lines", PLAIN)
@pytest.mark.parametrize("labels", [(), ("good", "bad"), (0, 1)])
def test_plain_lines_stay_whole(make, lines, labels):
    assert read(make("a.txt", "".join(f"{line}\n" for line in lines)), labels=labels) == lines


@pytest.mark.parametrize(
    ("labels", "lines"),
    [
        (["refund", "other"], ["Refund my order please"] * 4),
        (["refund", "cancel"], ["refund my order", "cancel it now"] * 3),
        (["refund", "card_lost"], ["refund: it never came"] * 4),
        (["refund", "other"], ["REFUND my order"] * 4),
        (["REFUND", "OTHER"], ["Refund my order", "REFUND MY ORDER!"] * 2),
        (["REFUND", "OTHER"], ["REFUND MY ORDER!"] * 4),
        (range(1, 6), ["5 stars from me", "1 star is too many", "4 out of 5", "2 days late"]),
    ],
)
def test_sentences_that_start_with_a_labels_name_stay_whole(make, caplog, labels, lines):
    caplog.set_level(logging.INFO)
    assert read(make("a.txt", "\n".join(lines)), labels=labels) == lines
    assert "--label-column 1" in caplog.text


@pytest.mark.parametrize(
    ("labels", "firsts", "options"),
    [
        ([0, 1], ["0", "0"], {}),
        (["POS", "NEG"], ["POS", "NEG"], {}),
        (["DESC", "NUM"], ["DESC:manner", "NUM:date"], {}),
        (["refund", "card_lost"], ["refund", "card_lost"] * 2, {}),
        (["refund", "other"], ["refund", "other"], {"label_column": "1"}),
    ],
)
def test_labels_before_the_text_are_left_out(make, labels, firsts, options):
    path = make("a.txt", "".join(f"{first} where is it\n" for first in firsts))
    assert read(path, labels=labels, **options) == ["where is it"] * len(firsts)


def test_a_line_without_a_label_stays_whole_among_labelled_ones(make):
    path = make("a.txt", "1 so good\n0 so bad\n1 fine\nnot for me\n")
    assert read(path, labels=[0, 1]) == ["so good", "so bad", "fine", "not for me"]


def test_a_sentence_is_not_the_header_of_a_column_of_texts(make):
    lines = ["Hello", "Send a question, comment, review, or idea.", "Thanks"]
    assert read(make("a.csv", "\n".join(["text", *lines]))) == lines


@pytest.mark.parametrize(
    "content", ["It rains. We stay!\tThey go home.\n", "\tIt rains. We stay!\n\tThey go home.\n"]
)
def test_raw_text_with_tabs_is_split_into_sentences(make, content):
    sentences = read(make("a.txt", content), "tag")
    assert sentences == [["It", "rains", "."], ["We", "stay", "!"], ["They", "go", "home", "."]]


def test_a_treebanks_raw_text_is_prose(make, public_data):
    lines = (public_data / "gd/gd_arcosg-ud-test.conllu").read_text("utf-8").splitlines()
    text = " ".join(line.removeprefix("# text = ") for line in lines if line.startswith("# text"))
    sentences = read(make("a.txt", text), "tag")
    assert len(sentences) > 100
    assert "".join(itertools.chain(*sentences)) == "".join(text.split())


@pytest.mark.parametrize("task", ["classify", "tag"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,label\n"),
        ("a.csv", "review\n"),
        ("a.txt", "text\tlabel\n"),
        ("a.txt", "sep=;\n"),
        ("a.conllu", "# text = Only a comment\n"),
        ("a.json", "[]"),
    ],
)
def test_input_without_a_text_is_reported(make, caplog, name, content, task):
    assert read(make(name, content), task) == []
    assert f"{name} has no text to predict" in caplog.text


def test_one_text_among_blanks_is_not_reported(make, caplog):
    assert read(make("a.txt", "\nhello\n\n")) == ["", "hello", ""]
    assert "no text" not in caplog.text


FILES = {
    "spaced.txt": 'id, text\n1, "so, so good"\n2,\n3, not for me\n',
    "spaced.csv": 'text, Did you like it?\n"so, so good", yes\n, no\nnot for me, no\n',
    "tabs.txt": "so, so good\tgood\n\tbad\nnot for me\tbad\n",
    "labelled.csv": 'text,label\n"so, so good",good\n,bad\nnot for me,\n',
    "empty-row.csv": 'id,text\n1,"so, so good"\n,\n3,not for me\n,\n\n',
    "one-column.csv": 'Text\n"so, so good"\n\nnot for me\n',
    "typed.csv": "review_text\nso, so good\n\nnot for me\n",
    "headless.csv": "so, so good\n\nnot for me\n",
    "headless.txt": '"so, so good",good\n,bad\nnot for me,bad\n',
    "fasttext.txt": "__label__good so, so good\n\nnot for me\n",
    "labelled.txt": "1 so, so good\n0\n0 not for me\n",
    "a.jsonl": '{"text": "so, so good"}\n{"text": null}\n{"text": "not for me", "label": 1}\n',
    "a.json": '["so, so good", "", "not for me"]',
}


@pytest.mark.parametrize("name", FILES)
def test_labels_are_left_out_and_blank_texts_keep_their_place(make, name):
    texts = read(make(name, FILES[name]), labels=["good", "bad", 0, 1])
    assert texts == ["so, so good", "", "not for me"]


def test_an_option_makes_the_first_line_a_header(make):
    options = ReadOptions(text_columns=("Note",))
    path = make("a.txt", "note\nso, so good\n")
    inputs = open_inputs(path, task="classify", options=options, hints=None, pretokenized=False)
    assert [record.text for record in inputs] == ["so, so good"]


def test_standard_input_is_read_as_it_comes(monkeypatch):
    class Endless(io.RawIOBase):
        def readable(self):
            return True

        def readinto(self, buffer):
            buffer[:10] = b"on and on\n"
            return 10

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Endless())))
    with open_inputs(
        "-", task="classify", options=ReadOptions(), hints=None, pretokenized=False
    ) as inputs:
        assert [record.text for record in itertools.islice(inputs, 2)] == ["on and on"] * 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("raw.txt", "It rains. We stay!\n"),
        ("paragraph.txt", "It rains.\nWe stay!\n"),
        ("tagged.txt", "It PRON\nrains VERB\n. PUNCT\n\nWe PRON\nstay VERB\n! PUNCT\n"),
        ("words.txt", "It\nrains\n.\n\nWe\nstay\n!\n"),
        ("words.csv", "sentence,word\n1,It\n1,rains\n1,.\n2,We\n2,stay\n2,!\n"),
        ("texts.csv", "id,text\n1,It rains.\n2,We stay!\n"),
        ("a.jsonl", '{"tokens": ["It", "rains", "."]}\n{"tokens": ["We", "stay", "!"]}\n'),
    ],
)
def test_tagger_inputs(make, name, content):
    sentences = read(make(name, content), "tag", ["PRON", "VERB", "PUNCT"])
    assert sentences == [["It", "rains", "."], ["We", "stay", "!"]]


def test_pretokenized_lines(make):
    sentences = read(make("a.txt", "Go. Now!\n\nOK ,\n"), "tag", pretokenized=True)
    assert sentences == [["Go.", "Now!"], [], ["OK", ","]]


def test_one_text():
    (record,) = inputs_from_text("a,b\nc,d", task="classify", pretokenized=False)
    assert record.text == "a,b\nc,d"
    records = inputs_from_text("Go. Now!", task="tag", pretokenized=False)
    assert [record.tokens for record in records] == [["Go", "."], ["Now", "!"]]
