"""Files in which a wrong column, header or sentence break would go unnoticed."""

import logging

import numpy as np
import pandas as pd
import pytest

from capstext.data.read_options import ReadOptions
from capstext.formats.inputs import open_inputs
from capstext.formats.labelled import read_corpus

TEXTS = ["a warm and kind host", "not worth the long drive", "we will be back", "cold soup again"]
LABELS = ["0", "1", "0", "1"]
WORDS = [["The", "dog"], ["A", "cat"], ["Some", "cows", "ran"]]
TAGS = [["DET", "NOUN"], ["DET", "NOUN"], ["DET", "NOUN", "VERB"]]


def text_rows(row):
    pairs = enumerate(zip(TEXTS, LABELS, strict=True))
    return "".join(row.format(n=n, text=text, label=label) + "\n" for n, (text, label) in pairs)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("text,class_id", "{text},{label}"),
        ("author,text,label_id", "ann{n},{text},{label}"),
        ("Class Index,Title,Description", "{label},Visit {n},{text}"),
        ("0,1", "{text},{label}"),
        (",0,1", "{n},{text},{label}"),
    ],
)
def test_numbered_classes_and_columns(make, header, row):
    corpus = read_corpus(make("a.csv", f"{header}\n{text_rows(row)}"))
    assert (corpus.inputs, corpus.answers) == (TEXTS, LABELS)


@pytest.mark.parametrize("header", ["Item,Account", "text,account", "name,kind"])
@pytest.mark.parametrize("classes", [["Food and soft drink", "Travel and transport"], ["f", "t"]])
def test_texts_may_be_shorter_than_labels(make, header, classes):
    texts, labels = ["milk", "bus", "bread", "taxi", "eggs", "train"], classes * 3
    rows = "".join(f"{text},{label}\n" for text, label in zip(texts, labels, strict=True))
    corpus = read_corpus(make("a.csv", f"{header}\n{rows}"))
    assert (corpus.inputs, corpus.answers) == (texts, labels)


def test_notes_do_not_replace_a_column_named_text(make):
    path = make("a.csv", "text,label,notes\nmilk,a,checked by Ann today\nbus,b,\n")
    assert read_corpus(path).inputs == ["milk", "bus"]


def test_ids_in_the_place_of_the_training_labels_are_not_labels(make):
    hints = ReadOptions(task="classify", text_columns=("2",), label_column="1")
    path = make("a.csv", text_rows("{n},{text},{label}"))
    assert read_corpus(path, hints=hints).answers == LABELS


def test_a_missing_text_column_is_reported(make, caplog):
    hints = ReadOptions(task="classify", text_columns=("subject", "body"))
    read_corpus(make("a.csv", "subject,label\n" + text_rows("{text},{label}")), hints=hints)
    assert "lacks some of the model's text columns (subject, body)" in caplog.text


def test_a_lone_header_that_may_be_a_text_is_reported(make, caplog):
    def read(*columns):
        options = ReadOptions(text_columns=columns)
        inputs = open_inputs(path, task="classify", options=options, hints=None, pretokenized=False)
        return [record.text for record in inputs]

    caplog.set_level(logging.INFO)
    path = make("a.csv", "Complaint\n" + text_rows("{text}"))
    assert read() == ["Complaint", *TEXTS]
    assert "'Complaint' is read as a text" in caplog.text
    assert read("Complaint") == TEXTS


def test_a_frames_integer_column_names_are_names():
    frame = pd.DataFrame(zip("abcd", LABELS, TEXTS, strict=True))
    corpus = read_corpus(frame, options=ReadOptions(text_columns=("2",), label_column="1"))
    assert (corpus.inputs, corpus.answers) == (TEXTS, LABELS)


def test_arrays_of_one_column_are_texts():
    corpus = read_corpus(np.array(TEXTS)[:, None], np.array(LABELS)[:, None])
    assert (corpus.inputs, corpus.answers) == (TEXTS, LABELS)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("doc_id,sentence_id,token,upos", "d1,{sentence},{word},{tag}"),
        ("doc_id,sentence_id,token,upos", "d{sentence},1,{word},{tag}"),
        ("id,word,pos", "{n},{word},{tag}"),
        ("Ref,Word,POS", "A{sentence},{word},{tag}"),
        ("Sentence,Word,Part of speech,Gloss", "{sentence},{word},{tag},{word}s"),
        ("Sentence,Word,Category,Notes", "{sentence},{word},{tag},check"),
        ("sid,word,pos,predicted_tag,confidence", "{sentence},{word},{tag},X,0.5"),
    ],
)
def test_sentences_and_tags_of_a_word_per_row(make, header, row):
    rows = [
        row.format(sentence=sentence, n=n, word=word, tag=tag)
        for sentence, pair in enumerate(zip(WORDS, TAGS, strict=True), 1)
        for n, (word, tag) in enumerate(zip(*pair, strict=True), 1)
    ]
    corpus = read_corpus(make("a.csv", "\n".join([header, *rows])))
    assert (corpus.inputs, corpus.answers) == (WORDS, TAGS)


@pytest.mark.parametrize(
    "content",
    [
        "The/DET dog/NOUN\nA/DET cat/NOUN\n\nSome/DET cows/NOUN ran/VERB\n",
        "The_DET dog_NOUN\nA_DET cat_NOUN\nSome_DET cows_NOUN ran_VERB\n",
        "The\tDET\ndog NOUN\n\nA\tDET\ncat\tNOUN\n\nSome\tDET\ncows\tNOUN\nran\tVERB\n",
        "The\t\tDET\ndog\t\tNOUN\n\nA\t\tDET\ncat\t\tNOUN\n\nSome\tDET\ncows\t\tNOUN\nran\t\tVERB",
    ],
)
def test_tags_typed_by_hand(make, content):
    corpus = read_corpus(make("a.txt", content))
    assert (corpus.inputs, corpus.answers) == (WORDS, TAGS)


def test_words_without_sentence_breaks_are_reported(make, caplog):
    read_corpus(make("a.csv", "word,pos\n" + "The,DET\ndog,NOUN\n" * 150))
    assert "all the words are one sentence" in caplog.text
