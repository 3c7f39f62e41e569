import json

import pandas as pd
import pytest

from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.labelled import read_corpus

WORDS = [["#", "#tag", "_"], ['"', "Go", "NA"]]
TAGS = [["SYM", "X", "x"], ["PUNCT", None, "X"]]
SPACED = '# SYM\n#tag X\n_ x\n\n" PUNCT\nGo _\nNA X'
TABBED = SPACED.replace(" ", "\t")
COMMAS = SPACED.replace(" ", ",").replace('"', '""""')
RECORDS = [{"tokens": words, "tags": tags} for words, tags in zip(WORDS, TAGS, strict=True)]


def with_ids(*ids):
    rows = [row for row in COMMAS.split("\n") if row]
    return "".join(f"{number},{row}\n" for number, row in zip(ids, rows, strict=True))


FILES = {
    "commented.csv": '#,a\n1,#,SYM\n2,#tag,X\n3,_,x\n\n#,b\n1,"""",PUNCT\n2,Go,_\n3,NA,X',
    "spaces.txt": SPACED,
    "tabs.conll": TABBED + "\n\n",
    "tabs.tsv": TABBED,
    "lone-tab.txt": TABBED.replace("\n\n", "\n\t\n"),
    "docstart.txt": "-DOCSTART- O\n\n" + SPACED,
    "comments.txt": "# sent_id = 1\n" + TABBED,
    "wide.txt": SPACED.replace(" ", "  lemma _ "),
    "blank-rows.csv": "Word,POS\n" + COMMAS.replace("\n\n", "\n,\n"),
    "headless.csv": COMMAS,
    "ids.csv": "sentence_id,token,tag\n" + with_ids(1, 1, 1, 2, 2, 2),
    "headless-ids.csv": with_ids(1, 1, 1, 2, 2, 2),
    "sparse-ids.csv": "Sentence #,Word,Tag\n"
    + with_ids("Sentence: 1", "", "", "Sentence: 2", "", ""),
    "numbered.txt": '1 # SYM\n2 #tag X\n3 _ x\n\n1 " PUNCT\n2 Go _\n3 NA X',
    "aligned.tsv": 'sentence\ttags\n# #tag _\tSYM X x\n" Go NA\tPUNCT _ X\n',
    "lists.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "lists.csv": pd.DataFrame(RECORDS).to_csv(),
    "lists.parquet": pd.DataFrame(RECORDS).to_parquet(),
}
CONLLU = """\
# text = del 10 000
1-2\tdel\t_\t_\t_\t_\t_\t_\t_\t_
1\tde\tde\tADP\tp\t_\t0\troot\t_\t_
2\t#\t#\t_\ts\t_\t1\tdep\t_\t_
2.1\tgone\t_\tVERB\t_\t_\t_\t_\t1:dep\t_
3\t10 000\t_\tNUM\tn\t_\t1\tdep\t_\t_
"""


@pytest.mark.parametrize("name", FILES)
def test_tagged_formats(make, name):
    corpus = read_corpus(make(name, FILES[name]))
    assert (corpus.inputs, corpus.answers) == (WORDS, TAGS)


def test_conllu_tags_only_words(make):
    path = make("a.txt", CONLLU)
    corpus = read_corpus(path)
    assert (corpus.inputs, corpus.answers) == ([["de", "#", "10 000"]], [["ADP", None, "NUM"]])
    xpos = read_corpus(path, options=ReadOptions(tag_column="XPOS"))
    assert xpos.answers == read_corpus(path, hints=xpos.read_options).answers == [["p", "s", "n"]]


def test_another_column_can_be_the_tag(make):
    path = make("a.txt", "a DT O\ncat NN O\n\nAnn NNP B-PER\nran VBD O\n")
    assert read_corpus(path, options=ReadOptions(tag_column="2")).answers[0] == ["DT", "NN"]
    narrow = read_corpus(make("b.txt", SPACED))
    assert read_corpus(path, hints=narrow.read_options).answers[0] == ["O", "O"]


@pytest.mark.parametrize("start", ["word,label\ncat,a\noak,b\n", "text,label\ncat,a\noak,b\n\n"])
def test_one_word_texts_are_classified(make, start):
    assert read_corpus(make("a.csv", start + "dog,a\n")).inputs == ["cat", "oak", "dog"]


def test_a_first_word_that_could_name_a_column_is_a_word(make):
    path = make("a.txt", "word NOUN\ncounts VERB\n\nthe DET\nend X\n")
    assert read_corpus(path).inputs[0] == ["word", "counts"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CONLLU + "4\tcut\n", {}, "line 7"),
        (CONLLU, {"tag_column": "colour"}, "upos, xpos"),
        (CONLLU, {"tag_column": "misc"}, "no word has a tag"),
        (CONLLU, {"task": "classify"}, "tag per word"),
    ],
)
def test_errors(make, content, options, message):
    with pytest.raises(CapstextError, match=message):
        read_corpus(make("a.conllu", content), options=ReadOptions(**options))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("gd/train_1.txt", 67),
        ("gd/train_100.txt", 22963),
        ("gd/gd_arcosg-ud-test.conllu", 9945),
        ("es/train_1.txt", 5912),
        ("wnut17/wnut17train.conll", 62730),
        ("wnut17/emerging.test.annotated", 23394),
    ],
)
def test_public_files(public_data, name, words):
    assert sum(map(len, read_corpus(public_data / name).inputs)) == words
