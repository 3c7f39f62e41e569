import gzip
import io
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.labelled import read_corpus
from capstext.formats.readers import FORMATS, detect_format
from capstext.formats.request import Request
from capstext.formats.source import open_source
from capstext.formats.writers import default_format

FRAME = pd.DataFrame({"text": ["so good", "so bad"], "label": ["a", "b"]})
FRAME.to_excel(WORKBOOK := io.BytesIO(), index=False)
SAMPLES = {
    "gzip": gzip.compress(b"text,label\n"),
    "excel": WORKBOOK.getvalue(),
    "parquet": FRAME.to_parquet(),
    "conllu": "# text = Go\n1\tGo\t_\tVERB\t_\t_\t0\troot\t_\t_\n",
    "json": FRAME.to_json(orient="records", lines=True),
    "declared-separator": "sep=:\n" + FRAME.to_csv(sep=":", index=False),
    "fasttext": "__label__a so good\n__label__b so bad\n",
    "inline-tags": "The/DET dog/NOUN\nA/DET cat/NOUN\n",
    "word-columns": "The DET\ndog NOUN\n\nA DET\ncat NOUN\n",
    "label-first": "1 so very good\n0 so bad\n",
    "delimited": FRAME.to_csv(index=False),
    "lines": "It was very good\nNot for me\n",
}


def detected(path):
    with ExitStack() as files:
        return detect_format(open_source(path, Request(hints=ReadOptions()), files)).name


@pytest.mark.parametrize("name", SAMPLES)
def test_the_content_tells_the_format(make, name):
    assert detected(make("data", SAMPLES[name])) == name


@pytest.mark.parametrize(
    ("file", "content", "name"),
    [
        ("a.TSV", "one column\n", "delimited"),
        ("a.json", '["so good"]', "json"),
        ("a.conllu", "# only a comment\n", "conllu"),
        ("a.conll", "word\n", "word-columns"),
        ("a.csv", SAMPLES["excel"], "excel"),
        ("a.csv", SAMPLES["fasttext"], "fasttext"),
        ("a.parquet", SAMPLES["gzip"], "gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_suffix_counts_unless_an_earlier_format_knows_the_content(make, file, content, name):
    assert detected(make(file, content)) == name


def test_a_folder_is_one_whatever_its_name(make):
    assert detected(make("a.csv/good/1.txt", "so good").parents[1]) == "folder"


def test_a_compressed_file_gets_advice(make):
    with pytest.raises(CapstextError, match="gunzip"):
        read_corpus(make("a.csv.gz", SAMPLES["gzip"]))


def test_formats_have_their_own_names():
    assert len({each.name for each in FORMATS}) == len(FORMATS)


def test_only_a_tagged_treebank_is_written_as_conllu_by_default():
    assert default_format(Path("a.CoNLLU"), "tag") == "conllu"
    assert default_format(Path("a.conllu"), "classify") == "jsonl"
    assert default_format(Path("a.txt"), "tag") == "jsonl"
