import io
import itertools
import sys

import pytest

from capstext.data.corpus import ReadOptions
from capstext.formats.inputs import inputs_from_text, open_inputs


def read(source, task="classify", labels=(), pretokenized=False):
    inputs = open_inputs(
        source,
        task=task,
        options=ReadOptions(),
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
    [],
]


@pytest.mark.parametrize("lines", PLAIN)
@pytest.mark.parametrize("labels", [(), ("good", "bad"), (0, 1)])
def test_plain_lines_stay_whole(make, lines, labels):
    assert read(make("a.txt", "".join(f"{line}\n" for line in lines)), labels=labels) == lines


FILES = {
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
