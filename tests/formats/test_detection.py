import gzip
import io
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.guidance import Guidance
from capstext.formats.labelled import read_corpus
from capstext.formats.readers import FORMATS, detect_format
from capstext.formats.sources.source import open_source
from capstext.formats.tools import TOOLS
from capstext.writers.predictions import default_format

FRAME = pd.DataFrame({"text": ["so good", "so bad"], "label": ["a", "b"]})
FRAME.to_excel(WORKBOOK := io.BytesIO(), index=False)
FRAME.to_feather(FEATHER := io.BytesIO())
SAMPLES = {
    "excel": WORKBOOK.getvalue(),
    "parquet": FRAME.to_parquet(),
    "conllu": "# text = Go\n1\tGo\t_\tVERB\t_\t_\t0\troot\t_\t_\n",
    "json": FRAME.to_json(orient="records", lines=True),
    "declared-separator": "sep=:\n" + FRAME.to_csv(sep=":", index=False),
    "fasttext": "__label__a so good\n__label__b so bad\n",
    "inline-tags": "The/DET dog/NOUN\nA/DET cat/NOUN\n",
    "word-columns": "The DET\ndog NOUN\n\nA DET\ncat NOUN\n",
    "label-first": "1 so very good\n0 so bad\n",
    "csv": FRAME.to_csv(index=False),
    "tsv": FRAME.to_csv(index=False, sep="\t"),
    "arrow": FEATHER.getvalue(),
    "arff": "@relation r\n@attribute text string\n@data\n",
    "rasa": "nlu:\n- intent: greet\n",
    "webanno": "#FORMAT=WebAnno TSV 3.3\n",
    "spacy": (Path(__file__).parent / "exports" / "spacy-cats.spacy").read_bytes(),
    "lines": "It was very good\nNot for me\n",
}


def detected(path):
    with ExitStack() as files:
        return detect_format(open_source(path, Guidance(hints=ReadOptions()), files)).name


@pytest.mark.parametrize("name", SAMPLES)
def test_the_content_tells_the_format(make, name):
    assert detected(make("data", SAMPLES[name])) == name


@pytest.mark.parametrize(
    ("file", "content", "name"),
    [
        ("a.TSV", "one column\n", "tsv"),
        ("a.json", '["so good"]', "json"),
        ("a.conllu", "# only a comment\n", "conllu"),
        ("a.conll", "word\n", "word-columns"),
        ("a.csv", SAMPLES["excel"], "excel"),
        ("a.csv", SAMPLES["fasttext"], "fasttext"),
        ("a.gz", gzip.compress(SAMPLES["parquet"], mtime=0), "parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_suffix_counts_unless_an_earlier_format_knows_the_content(make, file, content, name):
    assert detected(make(file, content)) == name


def test_a_folder_is_one_whatever_its_name(make):
    assert detected(make("a.csv/good/1.txt", "so good").parents[1]) == "folder"


def test_a_named_format_overrides_detection(make):
    def read(name, content, format):
        return read_corpus(make(name, content), options=ReadOptions(input_format=format))

    assert read("a.json", SAMPLES["csv"], "csv").answers == ["a", "b"]
    assert read("a.csv", SAMPLES["word-columns"], "conll").answers[0] == ["DET", "NOUN"]
    assert read("a.txt", "good a film\nbad a play\n", "label-first").answers == ["good", "bad"]
    rejected = '{"text": "so good", "label": "a", "answer": "reject", "_task_hash": 1}\n' * 2
    assert read("a.jsonl", rejected, "jsonl").answers == ["a", "a"]
    with pytest.raises(CapstextError, match=r"no input format 'xml'.*label-studio"):
        read("a.csv", SAMPLES["csv"], "xml")


def test_formats_have_their_own_names():
    assert len({each.name for each in FORMATS + TOOLS}) == len(FORMATS + TOOLS)


def test_only_a_tagged_treebank_is_written_as_conllu_by_default():
    assert default_format(Path("a.CoNLLU"), "tag") == "conllu"
    assert default_format(Path("a.conllu"), "classify") == "jsonl"
    assert default_format(Path("a.txt"), "tag") == "jsonl"
