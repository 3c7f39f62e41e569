"""Compressed files, archives, folders of parts, and several files at once."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

from capstext.errors import CapstextError
from capstext.formats.labelled import read_corpus
from capstext.formats.sources import containers

FIRST, SECOND = b"text,label\nso good,a\n", b"text,label\nso bad,b\n"
CSV = FIRST + b"so bad,b\n"
ROWS = [("so good", "a"), ("so bad", "b")]


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def pairs(source):
    corpus = read_corpus(source)
    return list(zip(corpus.inputs, corpus.answers, strict=True))


pd.read_csv(io.BytesIO(CSV)).to_excel(WORKBOOK := io.BytesIO(), index=False)
PACKED = {
    "a.csv.bz2": bz2.compress(CSV),
    "a.csv.xz": lzma.compress(CSV),
    "a.csv.zst": pa.compress(CSV, "zstd", asbytes=True),
    "no-suffix": gzip.compress(CSV),
    "two-streams.csv.gz": gzip.compress(FIRST) + gzip.compress(b"so bad,b\n"),
    "mac.zip": zipped({"d/a.csv": CSV, "__MACOSX/d/._a.csv": b"\0", "d/README.md": b"# Data"}),
    "book.zip": zipped({"a.xlsx": WORKBOOK.getvalue()}),
    "twice.zip": zipped({"a.csv.gz": gzip.compress(CSV)}),
    "rasa.zip": zipped(
        {
            "nlu.yml": "nlu:\n" + "".join(f"- intent: {y}\n  examples: [{t}]\n" for t, y in ROWS),
            "rules.yml": "rules: []\n",
        }
    ),
    "parts.zip": zipped({"part-1.csv": FIRST, "part-2.csv": SECOND, "_SUCCESS": b""}),
    "labels.zip": zipped({"d/a/1.txt": b"so good", "d/b/1.txt": b"so bad"}),
    "labels.tar.gz": tarred({"./d/a/1.txt": b"so good", "./d/b/1.txt": b"so bad"}),
}
FOLDERS = {
    "months": {"feb.csv": FIRST, "jan.csv": b"label,text\nb,so bad\n", "none.csv": b"text,label\n"},
    "keys": {"label=%61/y=1/p.csv": b"text\nso good\n", "label=b/y=1/p.csv": b"text\nso bad\n"},
    "years": {"2024/a.csv": FIRST, "2025/a.csv": SECOND},
    "texts named as data": {"a/1.json": b"so good", "b/1.csv": b"so bad"},
    "records": {
        "part-00000": b'{"text": "so good", "label": "a"}',
        "part-00001.gz": gzip.compress(b'{"text": "so bad", "label": "b", "note": "x"}'),
    },
}


@pytest.mark.parametrize("name", PACKED)
def test_a_packed_file_reads_as_the_plain_one(make, name):
    assert pairs(make(name, PACKED[name])) == ROWS


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_of_parts_is_one_table(make, tmp_path, name):
    for path, content in FOLDERS[name].items():
        make(path, content)
    assert pairs(tmp_path) == ROWS


@pytest.mark.parametrize(
    ("suffix", "text"),
    [("csv", "well, so good\nand, so on"), ("csv", "sku,qty\n1,2"), ("json", '{"text": "so so"}')],
)
def test_label_folders_hold_texts_under_any_name(make, tmp_path, suffix, text):
    make(f"a/1.{suffix}", text), make(f"b/1.{suffix}", text)
    assert pairs(tmp_path) == [(text, "a"), (text, "b")]


def test_an_error_names_the_part_and_its_own_line(make, tmp_path, caplog):
    make("1.csv", CSV), make("2.csv", SECOND + b"no label,\n")
    read_corpus(tmp_path)
    assert "2.csv, line 3" in caplog.text


def test_a_label_in_a_folders_name_is_not_a_split(make, tmp_path):
    make("label=dev/1.csv", "text\nso good\n"), make("label=test/1.csv", "text\nso bad\n")
    assert read_corpus(tmp_path).answers == ["dev", "test"]


def test_splits_are_not_joined_and_a_path_leads_into_an_archive(make, tmp_path):
    archive = make("a.zip", zipped({"d/train.csv": CSV, "d/test.csv": SECOND}))
    make("d/train.csv", CSV), make("d/test.csv", SECOND)
    for source in archive, tmp_path / "d":
        with pytest.raises(CapstextError, match=r"test\.csv, train\.csv"):
            read_corpus(source)
    assert pairs(archive / "train.csv") == pairs(archive / "d" / "train.csv") == ROWS
    with pytest.raises(CapstextError, match=r"no such file\. It holds test\.csv"):
        read_corpus(archive / "dev.csv")


def test_splits_that_hold_label_folders_are_not_labels(make, tmp_path):
    make("Train/a/1.txt", "so good"), make("val/b/1.txt", "so bad")
    with pytest.raises(CapstextError, match="subfolders are not labels"):
        read_corpus(tmp_path)


def test_a_linked_label_folder_is_read_and_a_loop_is_not(make, tmp_path):
    make("data/a/1.txt", "so good"), make("elsewhere/1.txt", "so bad")
    (tmp_path / "data" / "b").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "data" / "a" / "up").symlink_to(tmp_path / "data")
    assert pairs(tmp_path / "data") == ROWS


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("name", ["../a.csv", "/a.csv", "d/../../a.csv", "..\\a.csv", "C:\\a.csv"])
def test_a_path_that_leaves_its_archive_is_refused(make, tmp_path, pack, name):
    archive = make("in/a.bin", pack({"good.csv": CSV, name: CSV}))
    with pytest.raises(CapstextError, match="leaves the archive"):
        read_corpus(archive)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [archive]


BIG = CSV + b"so bad,b\n" * 200_000
TOO_BIG = {
    "a.gz": lambda: gzip.compress(BIG),
    "a.zip": lambda: zipped({"a.csv": BIG}),
    "a.tgz": lambda: tarred({"a.csv": BIG}),
    "a.xlsx": lambda: zipped({"xl/workbook.xml": BIG}),
    "inner.zip": lambda: zipped({f"{n}.csv.gz": gzip.compress(BIG[:450_001]) for n in range(4)}),
}


@pytest.mark.parametrize("name", TOO_BIG)
def test_an_archive_past_the_limit_is_refused(make, monkeypatch, name):
    monkeypatch.setattr(containers, "ALWAYS_ALLOWED", 1_000_000)
    with pytest.raises(CapstextError, match="past the limit, which is 1 MB or 100 times"):
        read_corpus(make(name, TOO_BIG[name]()))


@pytest.mark.parametrize("name", ["a.csv.xz", "no-suffix", "mac.zip", "labels.tar.gz"])
def test_a_cut_archive_is_refused(make, name):
    with pytest.raises(CapstextError, match="Cannot unpack"):
        read_corpus(make(name, PACKED[name][:-12]))


def test_several_files_share_their_spellings_and_kind_of_label(make):
    first = make("a.csv", "text,stars\nso good,4.0\nso so,Fair\n")
    second = make("b.jsonl", '{"review": "so very bad", "label": [4, "fair"]}')
    corpus = read_corpus([first, str(second)])
    assert corpus.answers == [("4.0",), ("Fair",), ("4.0", "Fair")]
    with pytest.raises(CapstextError, match=r"a\.csv is for a classifier, but .* tagger"):
        read_corpus([first, make("c.txt", "The/DET dog/NOUN\n")])
    with pytest.raises(CapstextError, match=r"Cannot read .*absent"):
        read_corpus([str(first), "absent.csv"])


def test_a_zip_entry_without_a_name_is_refused(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"a.csv": CSV}).replace(b"a.csv", b"\0.csv"))
    with pytest.raises(CapstextError, match="an entry has no name"):
        read_corpus(tmp_path / "a.zip")


# In a zip's directory, these are an entry's flags, its method, its packed size and its place.
@pytest.mark.parametrize(("field", "value"), [(8, 1), (10, 77), (23, 127), (45, 127)])
@pytest.mark.parametrize("name", ["a.zip", "a.xlsx"])
def test_a_zip_whose_directory_is_wrong_is_refused(tmp_path, name, field, value):
    parts = {"xl/worksheets/a.xml": b"<a/>", "xl/workbook.xml": b"<a/>"}
    content = bytearray(zipped(parts if name.endswith("xlsx") else {"a.csv": CSV}))
    content[content.index(b"PK\x01\x02") + field] = value
    (tmp_path / name).write_bytes(content)
    with pytest.raises(CapstextError, match=r"password|Cannot unpack"):
        read_corpus(tmp_path / name)
