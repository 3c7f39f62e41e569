"""`audit --apply` changes the labels that a person changed in the sheet, and nothing else."""

import csv
import json

import openpyxl
import pytest
import toy
from commands import run

import capstext
from capstext.formats.labelled import read_corpus

TICKETS = (
    'id,Message,Topic,agent\r\n7,"@us two\nlines",spam,al\r\n8,no label yet,,bo\r\n'
    "9,same text here,ham,al\r\n10,same text here,spam,bo\r\n11,=1+1 is here,ham,al\r\n"
)


def applied(data, rows, name="mended.csv", separator=",", header=("row", "text", "label")):
    with (sheet := data.parent / "sheet.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=separator).writerows([header, *rows])
    run("audit", data, "--apply", sheet, "--out", out := data.parent / name)
    return out


@pytest.fixture
def tickets(tmp_path):
    (path := tmp_path / "tickets.csv").write_bytes(TICKETS.encode())
    return path


@pytest.mark.parametrize("separator", ",;")
def test_only_the_cells_of_changed_labels_differ(tickets, separator):
    rows = [
        (6, "same text here", " HAM"),
        ("", "", ""),
        (2, "'@us two\nlines", ""),
        (99, "'=1+1 is here", "spam"),  # rows were added above it since the audit
        (5, "same text here", "ham"),
    ]
    expected = (
        TICKETS.replace('",spam', '",')
        .replace("spam", "ham")
        .replace("is here,ham", "is here,spam")
    )
    assert applied(tickets, rows, separator=separator).read_bytes().decode() == expected
    assert tickets.read_bytes().decode() == TICKETS


@pytest.mark.parametrize(
    ("rows", "name", "message"),
    [
        ([(5, "same text here", "ham")], "new.csv", "changes no label"),
        ([(5, "another text", "spam")], "new.csv", "line 2: the data does not have this text"),
        ([(3, "same text here", "spam")], "new.csv", "does not have this text in row 3"),
        ([(5, "same text here", x) for x in ("ham", "spam")], "new.csv", "two labels"),
        ([(5, "same text here", "spam")], "tickets.csv", "the input"),
        ([(5, "same text here", "spam")], "sheet.csv", "the input"),
        ([(5, "same text here", "spam")], "new.conllu", "End the name in"),
    ],
)
def test_a_sheet_that_does_not_fit_changes_nothing(tickets, rows, name, message):
    with pytest.raises(capstext.CapstextError, match=message):
        applied(tickets, rows, name)
    assert toy.read_files(tickets.parent).keys() == {"tickets.csv", "sheet.csv"}
    assert tickets.read_bytes().decode() == TICKETS


def test_a_typed_label_that_is_new_is_pointed_out(tickets, caplog):
    applied(tickets, [(5, "same text here", "spma")])
    assert "new to the data: spma" in caplog.text


def test_a_sheet_saved_with_separate_accents_still_fits(tmp_path):
    rows = "text,label", "un café,dîner", "du thé,goûter", "la soupe,dîner"
    (data := tmp_path / "data.csv").write_text("\n".join(rows), "utf-8")
    mended = applied(data, [(2, "un cafe\u0301", "gou\u0302ter")]).read_text("utf-8")
    assert mended.splitlines()[1] == "un café,goûter"


def test_a_workbook_goes_out_and_comes_back(tmp_path):
    texts, labels = toy.texts(120)
    texts[8] = f"=cmd {texts[8]}"
    data = toy.write_csv(tmp_path / "data.csv", texts, [*labels[:8], "food", *labels[9:]])
    quick = toy.set_flags(toy.QUICK | {"vectors": "none", "epochs": 2})
    run("audit", data, "--out", sheet := tmp_path / "doubts.xlsx", *quick)
    book = openpyxl.load_workbook(sheet)
    header, first = ([cell.value for cell in row] for row in book.active[1:2])
    assert header == ["row", "text", "label", "suggested", "score", "reason", "was"]
    assert first[:4] == [10, texts[8], "food", "weather"] and book.active["B2"].data_type == "s"
    book.active["C2"] = "weather"
    book.save(sheet)
    run("audit", data, "--apply", sheet, "--out", out := tmp_path / "mended.xlsx")
    assert (read_corpus(out).inputs, read_corpus(out).answers) == (texts, labels)
    toy.write_csv(data, texts, [*labels[:8], "sport", *labels[9:]])
    with pytest.raises(capstext.CapstextError, match="row 10 is no longer 'food'"):
        run("audit", data, "--apply", sheet, "--out", out)


def test_a_treebank_changes_in_one_cell(tmp_path):
    lines = ["# text = du x", "1-2\tdu" + "\t_" * 8]
    lines += [
        f"{n}\t{w}\t{w}\t{t}\t_\t_\t0\troot\t_\t_" for n, w, t in ((1, "de", "X"), (2, "X", "X"))
    ]
    (data := tmp_path / "bank.conllu").write_text(text := "\n".join([*lines, "", ""]))
    out = applied(
        data, [(4, "de X", "DET", 1)], "new.conllu", header=("row", "text", "label", "token")
    )
    assert out.read_text() == text.replace("X\tX\tX", "X\tX\tDET")


def test_a_joint_tag_is_mended_around_its_lemma(tmp_path):
    (data := tmp_path / "bank.conllu").write_text("1\tcats\tcat\tVERB\tv\t_\t0\troot\t_\t_\n\n")
    (sheet := tmp_path / "sheet.csv").write_text("row,text,token,label\n1,cats,0,NOUN n\n")
    run(
        "audit",
        data,
        "--tag-column",
        "upos,lemma,xpos",
        "--apply",
        sheet,
        "--out",
        tmp_path / "new",
    )
    assert (tmp_path / "new").read_text() == data.read_text().replace("VERB\tv", "NOUN\tn")


def test_an_empty_set_stays_one_and_can_be_chosen(tmp_path):
    sets = {"a b": ["x", "y"], "c d": [], "e f": ["x"], "g h": ["y"]}
    lines = (json.dumps({"text": text, "labels": own}) for text, own in sets.items())
    (data := tmp_path / "sets.jsonl").write_text("\n".join(lines))
    for name in "new.jsonl", "new.csv":
        out = applied(data, [(2, "c d", ""), (3, "e f", "")], name)
        assert read_corpus(out).answers == [("x", "y"), (), (), ("y",)]


def test_true_and_false_stay_so(tmp_path):
    text = '{"text": "a b", "label": true}\n{"text": "c d", "label": false}\n'
    (data := tmp_path / "flags.jsonl").write_text(text)
    out = applied(data, [(1, "a b", "FALSE")], "new.jsonl")
    assert out.read_text() == text.replace("true", "false")


@pytest.mark.parametrize(("start", "end"), [("\ufeff", "\r\n"), ("", "\n")])
def test_a_copy_is_written_as_the_original_is(tmp_path, start, end):
    text = start + end.join(["text;label", "größe, gut;ja", "so ist es;nein", ""])
    (data := tmp_path / "de.csv").write_bytes(text.encode())
    out = applied(data, [(2, "größe, gut", "nein")])
    assert out.read_bytes() == text.replace("ja", "nein").encode()


def test_a_new_tag_stays_in_its_cell(tmp_path):
    text = b"Ann N NAME\r\n) P O\r\n\r\nBo N NAME\r\nran V O\r\n"
    (data := tmp_path / "tags.conll").write_bytes(text)
    header = "row", "text", "label", "token"
    with pytest.raises(capstext.CapstextError, match="line 2: the tag 'B LOC' has a space"):
        applied(data, [(1, "Ann )", "B LOC", 0)], "new.conll", header=header)
    out = applied(data, [(2, "Ann )", "'-RRB-", 1)], "new.conll", header=header)
    assert out.read_bytes() == text.replace(b"P O", b"P -RRB-")


AUDITED = "row", "text", "label", "was"


@pytest.mark.parametrize(
    ("old", "newer", "typed"), [("a", "b", "c"), ("1.5", "2.5", "3.5"), ("a|b", "b", "a")]
)
def test_an_old_sheet_undoes_no_newer_label(make, old, newer, typed):
    def table(*labels):
        return "text,label\n" + "".join(f"text number {n},{x}\n" for n, x in enumerate(labels))

    data = make("data.csv", table(newer, old, typed))
    rows = [(n + 2, f"text number {n}", x, old) for n, x in enumerate([old, typed, typed])]
    assert applied(data, rows, header=AUDITED).read_text() == table(newer, typed, typed)
    with pytest.raises(capstext.CapstextError, match="line 2: the data's label in row 2"):
        applied(data, [(2, "text number 0", typed, old)], header=AUDITED)


def test_an_old_sheet_undoes_no_newer_entity(make):
    text = "New B-LOC\nYork I-LOC\nwon O\n\nAnn B-ORG\nLee I-ORG\nran O\n"
    data, header = make("a.conll", text), (*AUDITED, "token", "word")
    city = 1, "New York won", "B-ORG I-ORG", "B-LOC I-LOC", 0, "New York"
    rows = [city, (5, "Ann Lee ran", "B-LOC I-LOC", "B-LOC I-LOC", 0, "Ann Lee")]
    assert applied(data, rows, "b.conll", header=header).read_text() == text.replace("LOC", "ORG")
    rows = [(5, "Ann Lee ran", "O", "B-LOC I-LOC", 0, "Ann Lee")]
    with pytest.raises(capstext.CapstextError, match="row 5 is no longer"):
        applied(data, rows, "b.conll", header=header)


def test_an_old_sheet_undoes_no_newer_arc(make):
    arcs = ("Dogs", 2, "nsubj"), ("bark", 0, "root"), ("loudly", 2, "obj")
    text = "".join(f"{n}\t{w}\t_\tX\t_\t_\t{h}\t{r}\t_\t_\n" for n, (w, h, r) in enumerate(arcs, 1))
    data, sheet = make("a.conllu", text + "\n"), "row,text,token,kind,label,was\n"
    sheet += "3,Dogs bark loudly,2,arc,2 advmod,2 obj\n1,Dogs bark loudly,0,arc,{},2 obj\n"
    command = "audit", data, "--tag-column", "head", "--out", (out := data.with_name("b.conllu"))
    run(*command, "--apply", make("sheet.csv", sheet.format("2 obj")))
    assert out.read_text() == data.read_text().replace("obj", "advmod")
    with pytest.raises(capstext.CapstextError, match="row 1 is no longer"):
        run(*command, "--apply", make("sheet.csv", sheet.format("2 obl")))


def test_an_audits_sheet_without_its_old_labels_gets_a_warning(tickets, caplog):
    applied(tickets, [(5, "same text here", "spam", "ham")], header=(*AUDITED[:3], "suggested"))
    assert "no column named was" in caplog.text
