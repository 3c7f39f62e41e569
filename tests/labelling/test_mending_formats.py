"""A mended copy is the original in its own format, byte for byte but for the corrected labels."""

import codecs
import json
import shutil
import tarfile
import zlib
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.feather
import pyarrow.parquet
import pytest
import toy
import xlsxwriter
from commands import run
from mending import entries, mend, mend_bytes, other_answer

import capstext
from capstext.formats.labelled import read_corpus

CASES = Path(__file__).parent / "mending_cases"
EXPORTS = Path(__file__).parents[1] / "formats" / "exports"


def mend_case(folder, name, suffix=None):
    out = folder / f"out{suffix or Path(name).suffix}"
    run("audit", CASES / name, "--apply", CASES / "sheet.csv", "--out", out)
    return out


@pytest.mark.parametrize(
    "name",
    [path.name for path in sorted(CASES.glob("*.*[vl]")) if path.name != "sheet.csv"],
)
def test_text_changes_in_one_label(name, tmp_path):
    before, text, after = (CASES / name).read_bytes().partition(b"card still not here")
    expected = before + text + after.replace(b"rate", b"card", 1)
    assert mend_case(tmp_path, name).read_bytes() == expected


@pytest.mark.parametrize("name", ["a.xlsx", "uncached.xlsx"])
def test_a_workbook_changes_in_one_cell(name, tmp_path):
    out = mend_case(tmp_path, name)
    old, new = entries(CASES / name), entries(out)
    assert list(old) == list(new)
    assert [part for part in old if old[part] != new[part]] == ["xl/worksheets/sheet1.xml"]
    old, new = (
        {cell.coordinate: (cell.value, cell.number_format) for row in sheet for cell in row}
        for sheet in (openpyxl.load_workbook(path).worksheets[0] for path in (CASES / name, out))
    )
    assert [(old[at][0], new[at][0]) for at in old if old[at] != new[at]] == [("rate", "card")]


def test_parquet_keeps_its_schema_and_values(tmp_path):
    old, new = map(
        pyarrow.parquet.read_table, (CASES / "a.parquet", mend_case(tmp_path, "a.parquet"))
    )
    assert old.schema.equals(new.schema, check_metadata=True)
    # As text, since NaN does not equal itself.
    assert str(old.drop_columns("label").to_pylist()) == str(new.drop_columns("label").to_pylist())
    labels = old["label"].to_pylist()
    assert new["label"].to_pylist() == [*labels[:2], "card", *labels[3:]]


def test_a_conversion_keeps_columns_of_one_name_and_late_keys(tmp_path):
    third = json.loads(mend_case(tmp_path, "dup.csv", ".jsonl").read_text().splitlines()[2])
    assert list(third.values()) == ["2", "card still not here", "card", "first2", "second2"]
    assert "refund_id" in mend_case(tmp_path, "late.jsonl", ".csv").read_text().splitlines()[0]


@pytest.mark.parametrize(("name", "cause"), [("a.parquet", "bytes"), ("uncached.xlsx", "formulas")])
def test_a_conversion_that_would_lose_cells_is_refused(name, cause, tmp_path):
    with pytest.raises(capstext.CapstextError, match=cause):
        mend_case(tmp_path, name, ".jsonl")
    assert not list(tmp_path.iterdir())


def test_where_the_file_cannot_be_mended_a_table_of_the_changes_is_offered(tmp_path):
    for label in "xy":
        (part := tmp_path / "parts" / f"label={label}").mkdir(parents=True)
        (part / "part-00000.csv").write_text(f"id,text\n1,some {label} here\n2,more {label} too\n")
    with pytest.raises(capstext.CapstextError, match="--changes-only"):
        mend(tmp_path, tmp_path / "parts", {0: "y"})
    assert not (tmp_path / "out").exists()
    out = mend(tmp_path, tmp_path / "parts", {0: "y"}, "--changes-only", name="changes.jsonl")
    change = json.loads(out.read_text())
    assert change.pop("file").endswith("label=x/part-00000.csv")
    assert change == {"row": 2, "text": "some x here", "was": "x", "label": "y"}
    converted = read_corpus(mend(tmp_path, tmp_path / "parts", {0: "y"}, name="table.csv"))
    assert converted.answers == ["y", "x", "y", "y"]


RUSSIAN = (
    "Отзывы клиентов\r\n\r\ntext;label\r\nкарта не пришла вовремя;карта\r\nкакой курс обмена;курс"
)


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(b"", "cp1251"), (codecs.BOM_UTF16_BE, "utf-16-be"), (codecs.BOM_UTF8, "utf-8")],
)
def test_the_encoding_and_title_stay(mark, encoding, tmp_path):
    mended = mend_bytes(tmp_path, "ru.csv", mark + RUSSIAN.encode(encoding), {0: "курс"})
    assert mended == mark + RUSSIAN.replace(";карта", ";курс").encode(encoding)


@pytest.mark.parametrize(
    ("name", "text", "answers", "old", "new"),
    [
        ("a.csv", 'text,label\n"a b", "x"\nc d,y\n', {0: "y"}, '"x"', '"y"'),
        ("a.csv", "text,label\ra b,x\rc d,y\r", {0: 'z, "z"'}, "b,x", 'b,"z, ""z"""'),
        ("a.csv", "sep=;\ntext;label\na b;x\nc d;y\n", {0: "y"}, ";x\n", ";y\n"),
        ("a.tsv", 'text\tlabel\n"a b\tx\nc d\ty\n', {0: "y"}, "\tx\n", "\ty\n"),
        ("a.csv", "text,labels\na b,y; x\nc d,y\ne f,x\n", {0: ("x", "z")}, "y; x", "z; x"),
        ("a.csv", "text,labels\na b,\"['x', 'y']\"\nc d,['y']\n", {0: ("y",)}, "'x', ", ""),
        ("a.csv", "text,p,q,r\na b,x\nc d,,x,\ne f,,,x\ng h,x,x,\n", {0: ("r",)}, "b,x", "b,,,x"),
        ("a.txt", "__label__x a b\n__label__y __label__x c\n", {1: ("x",)}, "__label__y ", ""),
        ("a.txt", "a b __label__x\nc __label__y\n", {0: "y"}, "__x", "__y"),
        ("a.txt", "POS a b\nNEG c d\n", {0: "NEG"}, "POS", "NEG"),
        ("a.jsonl", '{"text":"a b","label":1.0}\n{"text":"c","label":2.0}', {0: "2"}, "1.0", "2.0"),
        (
            "a.json",
            '{"text":{"0":"a b","1":"c"},"label":{"0":"x","1":"y"}}',
            {0: "y"},
            '"x"',
            '"y"',
        ),
        (
            "a.json",
            '{"columns":["text","label"],"data":[["a b","x"],["c d","y"]]}',
            {0: "y"},
            '"x"',
            '"y"',
        ),
        (
            "a.json",
            '{"v":1e0,"data": [{"text": "\\u00e9 b", "Label": "x"}, {"text":"c","label":"y"}]}',
            {1: "é"},
            '"y"',
            '"\\u00e9"',
        ),
        (
            "a.jsonl",
            '{"text":"😀 Ann ran","label":[[3,6,"P"]]}\n{"text":"Bo ran","label":[[0,2,"P"]]}',
            {0: ["O", "B-P", "I-P"]},
            "3,6",
            "3,10",
        ),
        (
            "a.arff",
            "@relation r\n@attribute text string\n@attribute class {x,y}\n@data\n'a b',x\n'c',y\n",
            {0: "z z"},
            "y}\n@data\n'a b',x",
            "y,'z z'}\n@data\n'a b','z z'",
        ),
    ],
)
def test_each_way_of_writing_a_label_is_kept(name, text, answers, old, new, tmp_path):
    assert mend_bytes(tmp_path, name, text, answers) == text.replace(old, new)


def test_a_formula_is_not_overwritten_and_others_are_worked_out_again(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["notes"])
    book.calculation.fullCalcOnLoad = False
    sheet = book.create_sheet("data")
    for row in [], [None, "text", "label"], [None, "a b", "x", '=C3="x"'], [None, "c d", "y"]:
        sheet.append(row)
    book.save(data := tmp_path / "a.xlsx")
    mended = openpyxl.load_workbook(mend(tmp_path, data, {0: "=y<"}))
    assert (mended["data"]["C3"].value, mended["data"]["C3"].data_type) == ("=y<", "s")
    assert mended.calculation.fullCalcOnLoad

    with xlsxwriter.Workbook(data) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["text", "a b", "c d"])
        sheet.write_column("B1", ["label", "x"])
        sheet.write_formula("B3", '="y"', None, "y")
    with pytest.raises(capstext.CapstextError, match="B3 is the result of a formula"):
        mend(tmp_path, data, {1: "x"})


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_categories_keep_their_order_and_times_their_nanoseconds(name, tmp_path):
    labels = pyarrow.DictionaryArray.from_arrays([2, 1, 0], ["low", "mid", "top"], ordered=True)
    times = pyarrow.array([1, 2, 3], pyarrow.timestamp("ns"))
    table = pyarrow.table({"text": ["a b", "c d", "e f"], "label": labels, "at": times})
    module, write = (
        (pyarrow.parquet, "write_table")
        if "parquet" in name
        else (pyarrow.feather, "write_feather")
    )
    getattr(module, write)(table, tmp_path / name)
    old, new = map(
        module.read_table, (tmp_path / name, mend(tmp_path, tmp_path / name, {0: "mid"}))
    )
    assert new["label"].to_pylist() == ["mid", "mid", "low"] and new["at"] == old["at"]
    assert new["label"].chunk(0).dictionary == old["label"].chunk(0).dictionary


def test_sparks_checksums_fit_the_new_part(tmp_path):
    data = shutil.copytree(EXPORTS / "spark-parts.parquet", tmp_path / "parts")
    out = mend(tmp_path, data, dict([other_answer(read_corpus(data))]))
    old, new = toy.read_files(data), toy.read_files(out)
    checksums, part = sorted(name for name in old if old[name] != new[name])
    assert checksums == f".{part}.crc"
    assert new[checksums][8:12] == zlib.crc32(new[part][:512]).to_bytes(4)


def test_several_files_are_copied_into_a_folder(tmp_path):
    texts = {
        "a.csv": "id,text,label\n1,a b,x\n2,c d,y\n",
        "b.jsonl": '{"text":"e f","label":"x"}\n',
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    paths = [tmp_path / name for name in texts]
    with pytest.raises(capstext.CapstextError, match="folder"):
        mend(tmp_path, paths, {2: "y"}, name="both.csv")
    out = mend(tmp_path, paths, {2: "y"}, name="both")
    assert (out / "a.csv").read_text() == texts["a.csv"]
    assert (out / "b.jsonl").read_text() == texts["b.jsonl"].replace('"x"', '"y"')


def test_a_copy_that_would_read_back_otherwise_is_not_written(tmp_path):
    # A class named [a, b] would read as a list of two.
    with pytest.raises(capstext.CapstextError, match="read back"):
        mend_bytes(tmp_path, "a.csv", "text,label\na b,x\nc d,y\n", {0: '["a", "b"]'})
    assert not (tmp_path / "out").exists()


def test_treebanks_in_a_compressed_archive(tmp_path):
    sentence = "1\t{}\t_\tNOUN\t_\t_\t0\troot\t_\t_\r\n\r\n"
    (folder := tmp_path / "bank").mkdir()
    for number, word in enumerate(["cats", "run"]):
        (folder / f"part{number}.conllu").write_bytes(sentence.format(word).encode())
    data = Path(shutil.make_archive(folder, "gztar", tmp_path, "bank"))
    with tarfile.open(mend(tmp_path, data, {1: ["VERB"]}), "r:gz") as archive:
        texts = [archive.extractfile(f"bank/part{n}.conllu").read().decode() for n in (0, 1)]
    assert texts == [sentence.format("cats"), sentence.format("run").replace("NOUN", "VERB")]
