"""Lemmas in alphabets that have both i and ı."""

import json
from pathlib import Path

import pytest

import capstext
from capstext.text.lemmas import Lemmatiser
from capstext.training.components.lemmas.trainer import lemma_tables

CASE = Path(__file__).parent / "cases" / "dotless-i"


def lemmatiser(pairs, tag="NOUN"):
    listed = (pair.split(":") for pair in pairs.split())
    entries = [(word, tag, lemma, True) for word, lemma in listed]
    return Lemmatiser(**json.loads(lemma_tables(entries).model_dump_json()))


def test_turkish_words_in_capitals(command, tmp_path):
    settings = {"preset": "fast", "vectors": "none", "set": {"epochs": 8}}
    capstext.train(CASE / "train.conllu", tag_column="upos,lemma", out=tmp_path, **settings)
    conllu = command("predict", tmp_path, CASE / "input.txt", "--format", "conllu")
    lemmas = [line.split("\t")[2] for line in conllu.splitlines() if line.startswith("3\t")]
    assert lemmas == ["okul", "kedi", "kapı", "ışık"]


@pytest.mark.parametrize(
    ("word", "lemma"), [("QAPILAR", "qapı"), ("Ilıqlar", "ılıq"), ("İNSANLAR", "insan")]
)
def test_azeri_without_a_capital_i_in_training(word, lemma):
    azeri = lemmatiser("qapılar:qapı Qızlar:qız Atlar:at Daşlar:daş Balıqlar:balıq")
    assert azeri.lemma(word, "NOUN", True) == lemma


def test_a_name_in_capitals_is_found():
    turkish = lemmatiser("İzmir'de:İzmir Iğdır'da:Iğdır kapı:kapı", "PROPN")
    found = [turkish.lemma(word, "PROPN", False) for word in ("İZMİR'DE", "IĞDIR'DA")]
    assert found == ["İzmir", "Iğdır"]


def test_a_turkish_word_does_not_change_english():
    english = lemmatiser("Ideas:idea Cats:cat Dogs:dog pins:pin rakı:rakı İzmir:İzmir")
    assert [english.lemma(word, "NOUN", True) for word in ("PINS", "Items")] == ["pin", "item"]
