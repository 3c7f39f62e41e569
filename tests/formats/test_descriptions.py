"""Read descriptions of labels, and the partly labelled texts that go with them."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from capstext import CapstextError
from capstext.data.read_options import ReadOptions
from capstext.formats.descriptions import read_descriptions
from capstext.formats.partly_labelled import read_partly_labelled

DESCRIBED = {"refund": ("Wants money back",), "late": ("The parcel has not come after days",)}
NAMED = {"question": (), "late delivery": (), "theme": ()}
ROWS = "refund{0}Wants money back\nlate{0}The parcel has not come after days\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "label,description\n" + ROWS.format(",")),
        ("a.csv", "Our codebook\n\nCategory name;What it means\n" + ROWS.format(";")),
        ("a.csv", ROWS.format(",")),
        ("a.csv", "Our labels, March 2026\nlabel,description\n" + ROWS.format(",")),
        ("a.csv", "Our labels\n\n" + ROWS.format(",")),
        ("a.csv", "".join(f"label,description\n{row}\n" for row in ROWS.format(",").splitlines())),
        ("a.txt", "Queues:\n1. refund: Wants money back\n2) late: " + DESCRIBED["late"][0]),
        ("a.md", "# Queues\n- **refund**: Wants money back\n- `late`: " + DESCRIBED["late"][0]),
        ("a.tsv", ROWS.format("\t")),
        ("a.txt", ROWS.format(": ")),
        ("a.txt", "- refund - Wants money back\n\n- late - The parcel has not come after days"),
        (
            "a.csv",
            "ID,Definition,Name,Owner\n1,Wants money back,refund,A B\n"
            "2,The parcel has not come after days,late,C D\n",
        ),
        ("a.json", '{"refund": "Wants money back", "late": "The parcel has not come after days"}'),
    ],
)
def test_a_file_of_labels_and_descriptions(make, name, content):
    assert read_descriptions(make(name, content)) == DESCRIBED


@pytest.mark.parametrize("header", ["", "Label\n"])
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_no_label_of_a_bare_list_is_taken_for_its_header(make, name, header):
    assert read_descriptions(make(name, header + "\n".join(NAMED))) == NAMED


def test_a_row_of_usual_column_names_is_still_a_label(make):
    found = read_descriptions(make("a.csv", "billing,Fees\nfeedback,Comment\nother,The rest\n"))
    assert list(found) == ["billing", "feedback", "other"]


def test_a_workbook_without_a_header(tmp_path):
    book = openpyxl.Workbook()
    for label, (description,) in DESCRIBED.items():
        book.active.append([label, description])
    book.save(tmp_path / "a.xlsx")
    assert read_descriptions(tmp_path / "a.xlsx") == DESCRIBED


def test_themes_with_one_name_are_one_label_and_those_without_are_left_out(make):
    sheet = 'theme,count,examples,label\n"a, b",3,"\'=x\ny",refund\nc,2,z,\nd,1,w,Refund\n'
    assert read_descriptions(make("a.csv", sheet)) == {"refund": ("a, b", "=x", "y", "d", "w")}


def test_python_data():
    plain = {label: text for label, (text,) in DESCRIBED.items()}
    frame = pd.DataFrame({"label": list(plain), "description": list(plain.values())})
    for given in plain, list(plain.items()), frame, frame.to_dict("records"), DESCRIBED:
        assert read_descriptions(given) == DESCRIBED
    assert read_descriptions(list(NAMED)) == NAMED
    assert read_descriptions({0: "bad", 1: None}) == {0: ("bad",), 1: ()}


@pytest.mark.parametrize("given", [{}, [], {"a": 3}, {1.5: "b"}, [("a", "b", "c")], 7])
def test_what_describes_no_labels_is_refused(given):
    with pytest.raises(CapstextError):
        read_descriptions(given)


def read(source, labels=None, **options):
    rows, pile = read_partly_labelled(source, labels, DESCRIBED, options=ReadOptions(**options))
    return list(zip(rows.inputs, rows.answers, strict=True)), pile.texts


def test_a_surveys_other_answers_are_not_its_labels(make):
    survey = make("a.csv", "region,category,comment\nnorth,gold,It broke\nsouth,gold,Too slow\n")
    assert read(survey) == ([], ["It broke", "Too slow"])
    assert read(survey, label_column="region") == (
        [("It broke", "north"), ("Too slow", "south")],
        [],
    )
    with pytest.raises(CapstextError, match="regoin"):
        read(survey, label_column="regoin")


def test_a_few_labels_are_found_anywhere_in_a_file(make):
    lines = [f"text number {n}," for n in range(1500)]
    rows, pile = read(make("a.csv", "\n".join(["comment,why", *lines, "Pay me back,REFUND"])))
    assert rows == [("Pay me back", "refund")] and len(pile) == 1500


def test_a_sheets_rows_leave_the_pile_that_they_were_drawn_from(make):
    survey = make("a.csv", "id,Answer\n1,Pay me back\n2,=Still waiting\n3,Lovely staff\n")
    sheet = make(
        "b.csv",
        "row,text,suggested,confidence,label\n1,Pay me back,late,0.5,\n"
        "2,'=Still waiting,refund,0.5,Late\n3,Lovely staff,late,0.5,praise\n",
    )
    rows, pile = read([survey, sheet], text_columns=("Answer",))
    assert rows == [("=Still waiting", "late"), ("Lovely staff", "praise")]
    assert set(pile) == {"Pay me back"}


@pytest.mark.parametrize("name", ["label-studio-choices.json", "imdb-style-train"])
def test_an_exports_labels_are_read_and_its_other_texts_are_the_pile(name):
    rows, pile = read(Path(__file__).parent / "exports" / name)
    assert len(rows) == 16 and pile


def test_lists_with_and_without_labels(make):
    texts = ["Pay me back", "Still waiting"]
    assert read(texts) == read(make("a.txt", "\n".join(texts))) == ([], texts)
    assert read(texts, ["refund", None]) == ([("Pay me back", "refund")], ["Still waiting"])
    with pytest.raises(CapstextError, match="sets"):
        read(texts, [["refund", "late"], None])


def test_a_file_without_texts_is_refused(make):
    with pytest.raises(CapstextError, match="no text"):
        read(make("a.csv", "id,text\n"))


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("1. reminder: sent once\n2. reminder: sent twice\n", ["1. reminder", "2. reminder"]),
        ("1. FC Union: the club\ntickets: seats and prices\n", ["1. FC Union", "tickets"]),
        ("other:\nrefund: wants money back\nlate: has not come\n", ["other", "refund", "late"]),
    ],
)
def test_no_label_is_lost_as_a_lists_number_or_title(make, content, labels):
    assert list(read_descriptions(make("a.txt", content))) == labels


def test_rows_may_have_the_numbers_of_a_numbered_list(make):
    descriptions = read_descriptions(make("a.txt", "1. refund: wants money\n2. late: not here\n"))
    survey = make("a.csv", "text,Code\nPay me back,1. refund\nStill waiting for it,2. late\n")
    rows, _ = read_partly_labelled(survey, None, descriptions, options=ReadOptions())
    assert rows.answers == ["refund", "late"]
