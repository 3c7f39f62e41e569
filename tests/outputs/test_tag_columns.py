"""Several tag columns in one model."""

import csv
import json

import pytest
import toy
from udtools import udeval

import capstext
from capstext.data.read_options import read_options
from capstext.formats.labelled import read_corpus

FEATURES = {"NOUN": "Number=Sing", "VERB": "Mood=Ind|Tense=Pres"}


def rows_of(words, tags):
    for word, tag in zip(words, tags, strict=True):
        yield word, tag, f"{tag[0]}{len(word) % 2}", FEATURES.get(tag, "_")


def write_treebank(path, count, seed):
    blocks = (
        "".join(
            f"{n}\t{word}\t_\t{upos}\t{xpos}\t{feats}\t{int(n > 1)}\tdep\t_\t_\n"
            for n, (word, upos, xpos, feats) in enumerate(rows_of(*sentence), 1)
        )
        for sentence in zip(*toy.sentences(count, seed), strict=True)
    )
    path.write_text("\n".join(blocks) + "\n")
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("joint")
    data = write_treebank(folder / "train.conllu", 150, 0)
    capstext.train(data, tag_column="UPOS, xpos,feats", set=toy.QUICK, out=folder / "model")
    return folder / "model"


def test_the_official_scorer_agrees_on_every_column(folder, tmp_path):
    gold = write_treebank(tmp_path / "gold.conllu", 30, 1)
    gold.write_text(gold.read_text().replace("N1", "N7").replace("dog\t_\tNOUN", "dog\t_\tX"))
    assert toy.run("predict", folder, gold, "--out", tmp_path / "out.conllu").returncode == 0
    files = (udeval.load_conllu_file(str(path)) for path in (gold, tmp_path / "out.conllu"))
    official = udeval.evaluate(*files)
    result = capstext.load(folder).evaluate(gold)
    expected = [official[name].f1 for name in ("UPOS", "XPOS", "UFeats", "AllTags")]
    assert [*result.per_column.values(), result.accuracy] == pytest.approx(expected)
    assert 0.5 < expected[1] < expected[0] < 1


def test_every_output_has_every_column(folder):
    def predict(format):
        return toy.run("predict", folder, "--text", "the dog .", "--format", format).stdout

    expected = {"upos": "NOUN", "xpos": "N1", "feats": "Number=Sing"}
    assert {
        name: tags[1] for name, tags in json.loads(predict("jsonl"))["columns"].items()
    } == expected
    row = list(csv.DictReader(predict("csv").splitlines()))[1]
    assert {name: row[f"predicted_{name}"] for name in expected} == expected
    assert predict("conllu").splitlines()[3].split("\t")[3:6] == list(expected.values())
    assert capstext.load(folder).predict([["the", "dog"]]) == [["DET D1 _", "NOUN N1 Number=Sing"]]


def read(path, columns):
    return read_corpus(path, options=read_options(None, None, None, columns, None, None))


def test_other_formats_give_the_same_tags(folder, tmp_path):
    treebank = read(write_treebank(tmp_path / "a.conllu", 9, 1), ["upos", "xpos", "feats"])
    sentences = [list(rows_of(*each)) for each in zip(*toy.sentences(9, 1), strict=True)]
    lines = "\n\n".join("\n".join(map("\t".join, rows)) for rows in sentences)
    (tmp_path / "a.txt").write_text(lines)
    (tmp_path / "a.tsv").write_text(f"Word\tUPOS\tXPOS\tFeats\n{lines}")
    keys = "tokens", "upos", "xpos", "feats"
    records = (dict(zip(keys, zip(*rows, strict=True), strict=True)) for rows in sentences)
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert read(tmp_path / "a.txt", [2, 3, 4]).answers == treebank.answers
    for name in "a.tsv", "a.jsonl":
        assert read(tmp_path / name, keys[1:]).answers == treebank.answers
        assert capstext.load(folder).evaluate(tmp_path / name).accuracy == 1


def test_having_no_features_is_learned(tmp_path):
    assert read(write_treebank(tmp_path / "a.conllu", 1, 0), "feats").answers[0][-1] == "_"


def test_mistakes_are_explained(folder, tmp_path):
    data = write_treebank(tmp_path / "a.conllu", 9, 1)
    with pytest.raises(capstext.CapstextError, match="from 3 column"):
        capstext.load(folder).evaluate(data, tag_column="upos")
    with pytest.raises(capstext.CapstextError, match="twice"):
        read(data, "upos,UPOS")
    data.write_text(data.read_text().replace("N1", "N 1"))
    with pytest.raises(capstext.CapstextError, match="holds a space"):
        read(data, "upos,xpos")
