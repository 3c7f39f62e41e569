import csv
import io
import json
import logging
import tempfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.labelled import read_corpus

ROWS = [
    ("A warm café, and a kind host", "good"),
    ("Don’t bother with this one", "bad"),
    ("We will come back soon", "good"),
    ("Cold food; slow and rude staff", "bad"),
]


def table(header=("text", "label"), rows=ROWS, separator=",", end="\n"):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, lineterminator=end).writerows(
        [header, *rows] if header else rows
    )
    return buffer.getvalue()


def pairs(path, **options):
    corpus = read_corpus(path, options=ReadOptions(**options))
    return list(zip(corpus.inputs, corpus.answers, strict=True))


RECORDS = [{"text": text, "label": label} for text, label in ROWS]
NUMBERED = [(number, *row) for number, row in enumerate(ROWS)]
SAME_AS_CLEAN = {
    "clean.csv": table(),
    "semicolons.csv": table(separator=";"),
    "tabs.csv": table(separator="\t"),
    "pipes.txt": table(separator="|"),
    "crlf.csv": table(end="\r\n"),
    "cr.csv": table(end="\r"),
    "bom.csv": table().encode("utf-8-sig"),
    "utf16.tsv": table(separator="\t").encode("utf-16"),
    "windows.csv": table().encode("cp1252"),
    "empty-rows.csv": "\n" + table().replace("bad\n", "bad\n,\n\n"),
    "title.csv": "Reviews, spring\n\n" + table(separator=";"),
    "padded-title.csv": "Reviews,\nExported,today\n,\n" + table(),
    "declared.csv": "sep=;\n" + table(separator=";"),
    "trailing-columns.csv": table(end=",,\n"),
    "joined.csv": table(rows=ROWS[:2]) + table(rows=ROWS[2:]),
    "case.csv": table((" TEXT ", "Label")),
    "names.csv": table(("Review Text", "category")),
    "id.csv": table(("id", "sentence", "intent"), NUMBERED),
    "index.csv": table(("", "review", "category"), NUMBERED),
    "unknown-names.csv": table(("Nachricht", "Thema")),
    "headless.csv": table(None),
    "headless-id.tsv": table(None, NUMBERED, "\t"),
    "label-first.txt": table(None, [row[::-1] for row in ROWS], "\t"),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "lines.txt": "\n".join(map(json.dumps, RECORDS)),
    "array.json": json.dumps(RECORDS),
    "wrapped.json": json.dumps({"data": RECORDS}, indent=2),
    "columns.json": pd.DataFrame(RECORDS).to_json(),
    "key-case.jsonl": "\n".join(map(json.dumps, RECORDS)).replace("text", "Text", 1),
    "fasttext.txt": "".join(f"__label__{label} {text}\n" for text, label in ROWS),
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_ordinary_files_read_as_the_clean_one(make, name):
    assert pairs(make(name, SAME_AS_CLEAN[name])) == ROWS


def test_parquet(tmp_path):
    pd.DataFrame(RECORDS).to_parquet(tmp_path / "a.parquet")
    assert pairs(tmp_path / "a.parquet") == ROWS


def test_an_arrow_file_whose_column_name_is_damaged(tmp_path):
    pd.DataFrame({"text": ["a"], "label": ["b"]}).to_feather(path := tmp_path / "a.arrow")
    path.write_bytes(path.read_bytes().replace(b"label", b"labe\xc3"))
    with pytest.raises(CapstextError, match="not a readable Arrow file"):
        pairs(path)


def test_excel_skips_notes_and_titles_and_writes_whole_numbers_plainly(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this export"])
    sheet = book.create_sheet("Data")
    for row in [["Reviews"], [], ["Text", "Label"], ["so good", 1], [], ["so bad", "01"]]:
        sheet.append(row)
    path = tmp_path / "a.xlsx"
    book.save(path)
    assert pairs(path) == pairs(path, sheet="data") == [("so good", "1"), ("so bad", "01")]
    with pytest.raises(CapstextError, match=r"no sheet 'x'.*Sheet, Data"):
        pairs(path, sheet="x")


def test_folder_per_label(make, tmp_path):
    make("bad/1.txt", "two\nlines")
    make("good/1.txt", "café", "cp1252")
    make("good/.DS_Store", b"\0\0\1")
    assert pairs(tmp_path) == [("two\nlines", "bad"), ("café", "good")]
    with pytest.raises(CapstextError, match="subfolders are not labels"):
        read_corpus(tmp_path / "bad")


def test_the_choice_and_the_encoding_are_announced(make, caplog):
    caplog.set_level(logging.INFO)
    corpus = read_corpus(make("a.csv", table(("id", "Review", "Intent"), NUMBERED), "cp1252"))
    assert "text from column Review, labels from column Intent" in caplog.text
    assert "cp1252" in caplog.text
    assert corpus.read_options == ReadOptions(
        task="classify", text_columns=("Review",), label_column="Intent"
    )


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("before", [0, 10_000])
def test_one_accent_decides_the_encoding_wherever_it_is(make, encoding, before):
    content = "text,label\n" + "some plain words that fill the file,a\n" * before + "é,b\n"
    assert pairs(make("a.csv", content, encoding))[-1] == ("é", "b")


def test_other_encodings_are_named(make):
    path = make("a.csv", "text,label\nпривет мир,a\n", "cp1251")
    assert pairs(path, encoding="cp1251") == [("привет мир", "a")]


def test_ambiguous_columns_are_listed_and_options_settle_them(make):
    path = make("a.csv", "left,right,label\nthe first one,and its pair,a\nthe next one,b c d,b\n")
    with pytest.raises(CapstextError, match=r"1 'left', 2 'right', 3 'label'.*--text-column"):
        read_corpus(path)
    assert pairs(path, text_columns=("LEFT", "2"))[0] == ("the first one\nand its pair", "a")


def test_hints_are_preferred_but_not_required(make):
    hints = ReadOptions(task="classify", text_columns=("body",), label_column="team")
    path = make("a.csv", "text,body,label,team\none two,three four,a,x\n")
    corpus = read_corpus(path, hints=hints)
    assert (corpus.inputs, corpus.answers) == (["three four"], ["x"])
    assert len(read_corpus(make("b.csv", table()), hints=hints)) == len(ROWS)


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("text", ["two\nlines", "a\x85b\u2028c", 'a "b"\n\nc', "a\tb"])
def test_one_row_stays_one_row(make, separator, text):
    rows = [*ROWS, (text, "good"), *ROWS]
    assert pairs(make("a.csv", table(rows=rows, separator=separator))) == rows


def test_lone_quotes_in_tsv_are_text(make):
    path = make("a.tsv", 'label\ttext\na\t"an open quote\nb\ta 5"\na\t"So" it goes\n')
    assert read_corpus(path).inputs == ['"an open quote', 'a 5"', '"So" it goes']


def test_labels_stay_text_and_are_trimmed(make):
    labels = ["NA", "None", "01", "1.0", " x "]
    path = make("a.csv", table(rows=[("some text", label) for label in labels]))
    assert read_corpus(path).answers == ["NA", "None", "01", "1.0", "x"]


def test_labels_that_differ_in_case_are_merged(make, caplog):
    caplog.set_level(logging.INFO)
    path = make("a.csv", "text,label\na,Positive\nb,positive\nc,positive\n")
    assert read_corpus(path).answers == ["positive"] * 3
    assert "'Positive' into 'positive'" in caplog.text


def test_incomplete_rows_are_counted(make, caplog):
    assert pairs(make("a.csv", table() + "no label,\nshort row\n  ,good\n")) == ROWS
    assert "2 rows without a label (first: line 6)" in caplog.text
    assert "1 row with a blank text" in caplog.text


def test_a_word_is_a_label_only_on_request(make):
    path = make("a.txt", "good a fine film\nbad a poor film\ngood so nice\nbad not for me at all\n")
    with pytest.raises(CapstextError, match="__label__"):
        read_corpus(path)
    assert pairs(path, label_column="1")[0] == ("a fine film", "good")


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "", {}, "no rows"),
        ("a.csv", "text,label\n", {}, "no rows"),
        ("a.csv", "text\nonly a text\n", {}, "no column for the labels"),
        ("a.csv", table() + "one, two,good\n", {}, "line 6: 3 cells.*quotes"),
        ("a.csv", table() + '"open,good\nnext,bad\n', {}, "line 6: a double quote"),
        ("a.csv", 'text,label\n"open,good\n"a, b",bad\n', {}, "line 2: a double quote"),
        ("a.csv", table(), {"label_column": "x"}, "no column 'x'.*'text'"),
        ("a.csv", table(), {"encoding": "nope"}, "Unknown encoding"),
        ("a.csv", table().encode("cp1252"), {"encoding": "utf-8"}, "line 2.*--encoding"),
        ("a.csv", b"\x81\x8d\x90\xff", {}, "--encoding"),
        ("a.jsonl", '{"text": "a", "label": "x"}\n{"text": \n', {}, "line 2: not valid JSON"),
        ("a.xlsx", b"PK\x03\x04 cut short", {}, "not a readable Excel"),
        ("a.parquet", b"PAR1 cut short", {}, "not a readable Parquet"),
    ],
)
def test_errors_name_the_cause(make, name, content, options, message):
    with pytest.raises(CapstextError, match=message):
        pairs(make(name, content), **options)


def test_missing_file(tmp_path):
    with pytest.raises(CapstextError, match=r"Cannot read .*absent\.csv"):
        read_corpus(tmp_path / "absent.csv")


def test_a_huge_text_is_refused(make):
    with pytest.raises(CapstextError, match=r"line 2.*10 MB"):
        read_corpus(make("a.csv", "text,label\n" + "word " * 2_000_001 + ",a\n"))


@given(
    st.lists(st.text('ab ,;"\n\t|é😊\x85', min_size=1).map(lambda text: f"x{text}x"), min_size=1),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_a_csv_writer(texts, separator):
    if separator == "\t":
        texts = [text.replace("\t", " ") for text in texts]
    rows = [(text, "a") for text in texts]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.csv")
        path.write_bytes(table(rows=rows, separator=separator).encode())
        assert pairs(path) == rows


@pytest.mark.parametrize(
    ("name", "count", "classes"),
    [
        ("mr/rt-polarity.all", 10662, 2),
        ("subj/subj.all", 10000, 2),
        ("mpqa/mpqa.all", 10603, 2),
        ("trec/TREC.train", 5452, 50),
        ("banking77/train.csv", 10003, 77),
        ("sib200-zh/train.tsv", 701, 7),
        ("sst2/stsa.binary.dev", 872, 2),
        ("sst2/glue-phrases.train.tsv", 67349, 2),
    ],
)
def test_public_files(public_data, name, count, classes):
    corpus = read_corpus(public_data / name)
    assert (len(corpus), len(set(corpus.answers))) == (count, classes)
