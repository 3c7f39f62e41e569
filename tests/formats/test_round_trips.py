"""Whatever a library writes in a format, its reader gives back."""

import csv
import gzip
import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from capstext.data.read_options import ReadOptions
from capstext.formats.labelled import read_corpus
from capstext.vectors.sources import read_vectors

QUICK = settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
SIGNS = "abcXY09éß天ש😀,;|\"'#_=-"
WORDS = st.text(SIGNS, min_size=1, max_size=6)
LABELS = st.sampled_from(["spam", "NA", "01", "1.0", "né", "None"])
NAMED = ReadOptions(label_separator="none")


def rows_of(inner):
    texts = st.text(SIGNS + inner, max_size=25).map("see {} now".format)
    return st.lists(st.tuples(texts, LABELS), min_size=2, max_size=8)


def write_table(path, rows, separator, encoding):
    frame = pd.DataFrame(rows, columns=["text", "label"])
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding=encoding) as file:
            csv.writer(file, delimiter=separator).writerows([frame.columns, *rows])
    elif path.suffix == ".jsonl":
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in frame.to_dict("records"))
        path.write_text("".join(lines), encoding)
    elif path.suffix == ".json":
        frame.to_json(path, orient="records", indent=1)
    elif path.suffix == ".parquet":
        frame.to_parquet(path)
    else:
        frame.to_excel(path, index=False)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json", "parquet", "xlsx"])
@QUICK
@given(rows_of(" \t\n\x85\u2028"), st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-16"]))
def test_tables(tmp_path, suffix, rows, separator, encoding):
    if (suffix, separator) == ("csv", "\t"):  # a line with a tab between words is a row by itself
        rows = [(re.sub("\t(?=.)", " ", t) if "\n" in t else t, label) for t, label in rows]
    write_table(path := tmp_path / f"data.{suffix}", rows, separator, encoding)
    corpus = read_corpus(path, options=NAMED)
    assert list(zip(corpus.inputs, corpus.answers, strict=True)) == rows


@pytest.mark.parametrize("text", ["a\t\nb", "a\tb\tc\nd e", 'Hi,\n\n\tsay "a"\tnow\nBye'])
def test_a_quoted_tsv_cell_may_hold_tabs_and_line_breaks(tmp_path, text):
    write_table(path := tmp_path / "data.csv", [(text, "x"), ("c d", "y")], "\t", "utf-8")
    assert read_corpus(path).inputs == [text, "c d"]


@QUICK
@given(rows_of(" \x85"), st.sampled_from(["\n", "\r\n"]))
def test_fasttext_lines(tmp_path, rows, end):
    (path := tmp_path / "data.txt").write_bytes(
        "".join(f"__label__{label} {text}{end}" for text, label in rows).encode()
    )
    corpus = read_corpus(path)
    assert [text.split() for text in corpus.inputs] == [text.split() for text, _ in rows]
    assert corpus.answers == [label for _, label in rows]


@QUICK
@given(rows_of(" \t\n"))
def test_a_folder_per_label(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("labels")
    for number, (text, label) in enumerate(rows):
        (folder / label).mkdir(exist_ok=True)
        (folder / label / f"{number}.txt").write_text(text, "utf-8")
    corpus = read_corpus(folder)
    assert sorted(zip(corpus.inputs, corpus.answers, strict=True)) == sorted(rows)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("data.conll", "{1}\t{2}\n"),
        ("data.conll", "{1} x {2}\n"),
        ("data.conllu", "{0}\t{1}\t_\t{2}\t_\t_\t_\t_\t_\t_\n"),
    ],
)
@QUICK
@given(st.lists(st.lists(st.tuples(WORDS, st.sampled_from("NV")), min_size=1), min_size=2))
def test_tagged_files(tmp_path, name, line, sentences):
    sentences = [[("dog", "N"), *sentence] for sentence in sentences]  # numbers alone are ids
    blocks = ("".join(line.format(n, *pair) for n, pair in enumerate(s, 1)) for s in sentences)
    (path := tmp_path / name).write_text("\n".join(blocks), "utf-8")
    corpus = read_corpus(path, options=ReadOptions(task="tag"))
    assert corpus.inputs == [[word for word, _ in sentence] for sentence in sentences]
    assert corpus.answers == [[tag for _, tag in sentence] for sentence in sentences]


@pytest.mark.parametrize("kind", ["glove", "vec", "binary"])
@QUICK
@given(st.lists(WORDS, min_size=2, unique=True), st.integers(2, 9), st.booleans())
def test_vector_files(tmp_path, kind, words, size, is_packed):
    vectors = np.random.default_rng(size).normal(size=(len(words), size)).astype("<f4")
    content = b"" if kind == "glove" else f"{len(words)} {size}\n".encode()
    for word, vector in zip(words, vectors, strict=True):
        numbers = vector.tobytes() if kind == "binary" else " ".join(map(str, vector)).encode()
        content += word.encode() + b" " + numbers + b"\n"
    (path := tmp_path / "vectors").write_bytes(gzip.compress(content) if is_packed else content)
    table = read_vectors(str(path), wanted=set(), extra=len(words))
    assert table.words == words
    np.testing.assert_array_equal(table.vectors, vectors)
