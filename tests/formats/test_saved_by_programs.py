"""Files as spreadsheets, editors, databases and `cat` leave them."""

import csv
import io
import json

import openpyxl
import pytest
import toy
from mending import mend, mend_bytes

from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.inputs import open_inputs
from capstext.formats.labelled import read_corpus

BOM = "\ufeff"
HEADER = [("text", "label")]
ROWS = [('She said "no, thanks" and left', "food"), *zip(*toy.texts(12), strict=True)]
SENTENCES = [
    [("Ann", "PROPN"), ("said", "VERB"), (",", "PUNCT"), ('"', "PUNCT"), ("no", "INTJ")],
    [("Dogs", "NOUN"), ("bark", "VERB"), ("loudly", "ADV")],
] * 2
COLUMNS = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC"


def table(rows, separator=",", **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, lineterminator="\n", **dialect).writerows(rows)
    return buffer.getvalue()


def pairs(path):
    corpus = read_corpus(path)
    return list(zip(corpus.inputs, corpus.answers, strict=True))


def inputs(path, task):
    return list(open_inputs(path, task=task, options=ReadOptions(), hints=None, pretokenized=False))


RECORDS = "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in ROWS)
ESCAPED = table(HEADER + ROWS * 2, quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\")
OBJECTS = [{"text": text, "label": label} for text, label in ROWS]
TWICE_THE_ROWS = {
    "lines.json": (json.dumps(OBJECTS) + "\n") * 2,
    "lines.jsonl": "".join(json.dumps([each]) + "\n" for each in OBJECTS * 2),
    "lines-of-pairs.json": (json.dumps(ROWS) + "\n") * 2,
    "cat.json": (BOM + json.dumps(OBJECTS)) * 2,
    "cat-indented.json": (json.dumps(OBJECTS, indent=1) + "\n") * 2,
    "cat.csv": (BOM + table(HEADER + ROWS, quoting=csv.QUOTE_ALL)) * 2,
    "cat-headless.csv": (BOM + table(ROWS)) * 2,
    "cat.tsv": table(HEADER + ROWS, "\t").encode("utf-16") * 2,
    "cat.jsonl": (BOM + RECORDS) * 2,
    "copy.csv": table(HEADER + ROWS) * 2 + "\x1a",
    "spark.csv": ESCAPED,
    "saved-again.csv": table(zip(table(HEADER + ROWS * 2).splitlines()), ";"),
}


@pytest.mark.parametrize("name", TWICE_THE_ROWS)
def test_a_table_reads_as_the_clean_one(make, name):
    path = make(name, TWICE_THE_ROWS[name])
    assert pairs(path) == ROWS * 2
    assert [each.text for each in inputs(path, "classify")] == [text for text, _ in ROWS * 2]


@pytest.mark.parametrize(
    "name", ["cat-headless.csv", "spark.csv", "lines.json", "cat.json", "cat-indented.json"]
)
def test_such_a_table_is_mended_in_one_cell(tmp_path, name):
    content = TWICE_THE_ROWS[name]
    before, text, after = content.rpartition("and left")
    mended = mend_bytes(tmp_path, name, content, {len(ROWS): "new"})
    assert mended == before + text + after.replace("food", "new", 1)


def test_backslashes_in_valid_csv_are_text(make):
    rows = [("it is in C:\\temp, or in D:\\", "a"), ('grep \\"x\\", it said', "b")]
    assert pairs(make("a.csv", table(HEADER + rows))) == rows


def test_a_table_whose_columns_are_all_in_one_is_refused(make):
    path = make("a.csv", table(zip(table(HEADER + ROWS).splitlines())))
    with pytest.raises(CapstextError, match="all its columns in one"):
        inputs(path, "classify")


def test_a_title_above_coded_lines_is_no_example(make):
    coded = [(text, str(number % 2)) for number, (text, _) in enumerate(ROWS)]
    lines = "".join(f"{label} {text}\n" for text, label in coded)
    assert pairs(make("a.txt", "Support tickets, March 2026\n" + lines)) == coded


@pytest.mark.parametrize(
    ("usual", "typed"), [("bill", "bill."), ("bill", "bill\u200b"), ("b", "\uff42"), ("4", "4.0")]
)
def test_slips_in_typing_make_no_new_label(make, usual, typed):
    rows = [("some text", label) for label in (usual, typed, usual, "...", ".")]
    assert read_corpus(make("a.csv", table(HEADER + rows))).answers == [*[usual] * 3, "...", "."]


def test_a_failed_lookup_is_no_label(make, caplog):
    rows = [*HEADER, ("not found", "#N/A"), ("not known", "\\N"), *ROWS]
    assert pairs(make("a.csv", table(rows))) == ROWS
    assert "2 rows without a label" in caplog.text


def treebank_rows():
    for sentence in SENTENCES:
        yield ["# text = " + " ".join(word for word, _ in sentence)]
        for number, (word, tag) in enumerate(sentence, 1):
            yield [str(number), word, word.lower(), tag, "_", "_", str(number - 1), "obj", "_", "_"]
        yield []


CONLLU = "".join("\t".join(row) + "\n" for row in treebank_rows())
PADDED = [row + [""] * (10 - len(row)) for row in treebank_rows()]
TREEBANKS = {
    "excel.conllu": table(PADDED, "\t"),
    "excel.txt": table(PADDED, "\t").encode("utf-16"),
    "excel.csv": table(PADDED),
    "header.conllu": COLUMNS.replace(" ", "\t") + "\n" + CONLLU,
    "empty-cells.conllu": CONLLU.replace("\t_", "\t"),
    "spaces-in-cells.conllu": CONLLU.replace("\tDogs\t", "\tDogs \t"),
    "spaces.txt": CONLLU.replace("\t", "  "),
    "no-blank-lines.conllu": CONLLU.replace("\n\n", "\n"),
    "cat.conllu": CONLLU.replace("\n\n#", f"\n\n{BOM}#"),
}


@pytest.mark.parametrize("name", TREEBANKS)
def test_a_treebank_reads_as_the_clean_one(make, name):
    path = make(name, TREEBANKS[name])
    assert [list(zip(*pair, strict=True)) for pair in pairs(path)] == SENTENCES
    words = [[word for word, _ in sentence] for sentence in SENTENCES]
    assert [each.tokens for each in inputs(path, "tag")] == words


@pytest.mark.parametrize("name", ["excel.conllu", "no-blank-lines.conllu"])
def test_each_sentence_keeps_its_own_comments(make, name):
    def lines(path):
        return [each.sentence.lines for each in inputs(path, "tag")]

    assert lines(make(name, TREEBANKS[name])) == lines(make("clean.conllu", CONLLU))


def test_a_blank_line_inside_a_sentence_is_named(make, caplog):
    read_corpus(make("a.conllu", CONLLU.replace("\n3\t", "\n\n3\t", 1)))
    assert "line 5: a sentence starts at word 3" in caplog.text


def test_a_tag_typed_in_another_case_is_kept_and_named(make, caplog):
    corpus = read_corpus(make("a.conllu", CONLLU.replace("NOUN", "noun", 1)))
    assert corpus.answers[1][0] == "noun"
    assert "'noun' and 'NOUN'" in caplog.text


@pytest.mark.parametrize(
    "labels",
    [
        ["1.1", "1.10", "250", "250.0", "250.00"],
        ["C", "C.", "m2", "m²"],
        ["N/A", "NA", "None", "#NV", "#CA"],
    ],
)
def test_labels_that_only_look_alike_stay_apart(make, labels):
    path = make("a.csv", table([("text", "category"), *(("some text", x) for x in labels * 2)]))
    assert read_corpus(path).answers == labels * 2


def test_a_test_files_spelling_finds_the_models_label(make, classifier):
    texts, labels = toy.texts(12)
    typed = make("a.csv", table(HEADER + list(zip(texts, (f"{x}." for x in labels), strict=True))))
    assert classifier.evaluate(typed).accuracy == classifier.evaluate(texts, labels).accuracy > 0


@pytest.mark.parametrize("text", ['open "C:\\"\nand wait', 'type \\", then\nwait'])
def test_a_backslash_in_a_text_of_several_lines_is_text(make, text):
    rows = [*ROWS, (text, "food"), *ROWS]
    assert pairs(make("a.csv", table(HEADER + rows))) == rows


@pytest.mark.parametrize("rare", ["other", "X", "card_payment?"])
def test_a_rare_label_may_start_coded_lines(make, rare):
    coded = [("some text", rare), *((text, str(n % 2)) for n, (text, _) in enumerate(ROWS))]
    assert pairs(make("a.txt", "".join(f"{label} {text}\n" for text, label in coded))) == coded


@pytest.mark.parametrize("key", ["text", "word", "orth"])
def test_lines_that_list_words_are_still_sentences(make, key):
    lines = (json.dumps([{key: word, "tag": tag} for word, tag in each]) for each in SENTENCES)
    corpus = read_corpus(make("a.jsonl", "\n".join(lines)))
    assert [
        list(zip(*pair, strict=True)) for pair in zip(corpus.inputs, corpus.answers, strict=True)
    ] == SENTENCES


@pytest.mark.parametrize(
    ("name", "line"),
    [("a.csv", '{},="{}"'), ("a.csv", '"=""{}""","=""{}"""'), ("a.tsv", '{}\t="{}"')],
)
def test_cells_that_are_saved_as_formulas_keep_their_zeros(tmp_path, name, line):
    rows = [(text, f"0{number % 3}") for number, (text, _) in enumerate(ROWS[1:])]

    def saved(rows):
        return "".join(line.format(*row) + "\n" for row in HEADER + rows)

    mended = mend_bytes(tmp_path, name, saved(rows), {0: "02"})
    assert pairs(tmp_path / name) == rows
    assert mended == saved([(rows[0][0], "02"), *rows[1:]])


GROUPED = sorted(ROWS[1:], key=lambda row: row[1])  # four rows of each label


def with_merged_labels(top, label_column="B"):
    book = openpyxl.Workbook()
    sheet = book.active
    for number, (text, label) in enumerate([*top, *GROUPED], 1):
        sheet[f"A{number}"], sheet[f"{label_column}{number}"] = text, label
    for first in range(len(top) + 1, len(top) + len(GROUPED), 4):
        sheet.merge_cells(f"{label_column}{first}:{label_column}{first + 3}")
    return book


@pytest.mark.parametrize("top", [[], HEADER, [("Tickets", None), (None, None), *HEADER]])
def test_each_row_of_a_merged_cell_has_its_label(tmp_path, top, caplog):
    book = with_merged_labels(top)
    if len(top) > 1:
        book.active.merge_cells("A1:B2")
    book.save(path := tmp_path / "a.xlsx")
    assert pairs(path) == GROUPED
    assert "without a label" not in caplog.text


def test_merged_cells_are_found_in_a_sheet_with_wide_gaps(tmp_path):
    book = with_merged_labels(HEADER, label_column="M")
    book.active["ZZ90000"] = " "
    book.save(path := tmp_path / "a.xlsx")
    assert pairs(path) == GROUPED


@pytest.mark.parametrize("examples", [[0], [6], [3, 4, 11]])
def test_one_row_of_a_merged_cell_is_mended_alone(tmp_path, examples):
    book = with_merged_labels(HEADER)
    book.save(path := tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(
        out := mend(tmp_path, path, dict.fromkeys(examples, "new"))
    ).active
    assert pairs(out) == [(x, "new" if n in examples else y) for n, (x, y) in enumerate(GROUPED)]
    assert len(sheet.merged_cells.ranges) == 3 - len(examples)
