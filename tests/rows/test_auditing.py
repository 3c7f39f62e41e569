"""`audit`, `--apply` and `curve`, for rows, numbers and several targets."""

import csv
import json

import commands
import pytest
import toy
import toy_rows

import capstext
from capstext.formats.labelled import read_corpus
from capstext.labelling.judge import judge_for
from capstext.training.blending import budget

QUICK = {"vectors": "none", "epochs": 1, "width": 16}
FLAGS = ["--preset", "fast", *(part for k, v in QUICK.items() for part in ("--set", f"{k}={v}"))]


def label_columns(*names):
    return [part for name in names for part in ("--label-column", name)]


def lines_of(path, **dialect):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, **dialect))


def with_wrong_ratings(rows):
    """Turn the highest rating into a low one and the lowest into a high one, and drop a point."""
    by_rating = sorted(range(len(rows)), key=lambda row: rows[row]["rating"])
    wrong = {by_rating[-1]: 1.1, by_rating[0]: 4.9, by_rating[len(rows) // 2]: 305.0}
    return [row | {"rating": wrong.get(n, row["rating"])} for n, row in enumerate(rows)], set(wrong)


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    """The right rows, a file of them with some wrong cells, its audit, and those cells."""
    folder = tmp_path_factory.mktemp("audited")
    right = toy_rows.tickets(200)
    rows, of_ratings = with_wrong_ratings(right)
    rows[7]["area"] = {"food": "sport", "sport": "food"}[rows[7]["area"]]
    rows[9]["priority"] = {"high": "low", "low": "high"}[rows[9]["priority"]]
    rows[3]["rating"] = ""
    data, sheet = toy_rows.write(folder / "data.csv", rows), folder / "sheet.csv"
    reading = [*label_columns("area", "topic", "priority", "rating"), "--feature-column", "tier"]
    commands.run("audit", data, *reading, *FLAGS, "--out", sheet)
    wrong = {("area", 7), ("priority", 9), *(("rating", row) for row in of_ratings)}
    return right, data, sheet, reading, wrong


def test_each_target_is_audited(audited):
    right, _, sheet, _, wrong = audited
    found = {(line["target"], int(line["row"]) - 2): line for line in lines_of(sheet)}
    assert wrong <= set(found) and len(found) <= len(wrong) + 6
    assert found["priority", 9]["suggested"] == right[9]["priority"]
    assert f"{right[7]['topic']} belongs under" in found["area", 7]["reason"]
    for target, row in wrong:
        if target == "rating":
            line = found[target, row]
            new, old = (abs(float(line[n]) - right[row]["rating"]) for n in ("suggested", "label"))
            assert new < min(old / 2, 2.5)
            mood = next(word for word in toy_rows.WORTHS if word in right[row]["body"].split())
            assert mood == "fair" or mood in line["reason"]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_several_targets_are_mended_in_one_copy(audited, suffix, tmp_path):
    right, data, sheet, reading, wrong = audited
    lines = lines_of(sheet)
    for line in lines:
        line["label"] = right[int(line["row"]) - 2][line["target"]]
    edited, out = toy_rows.write(tmp_path / "edited.csv", lines), tmp_path / f"mended{suffix}"
    commands.run("audit", data, *reading, "--apply", edited, "--out", out)
    expected = toy_rows.write(
        tmp_path / "right.csv", [*right[:3], right[3] | {"rating": ""}, *right[4:]]
    )
    if suffix == ".csv":
        assert out.read_bytes() == expected.read_bytes()
    else:
        mended = list(map(json.loads, out.read_text().splitlines()))
        assert [row["area"] for row in mended] == [row["area"] for row in right]
        assert [float(row["rating"]) for row in mended[4:]] == [row["rating"] for row in right[4:]]

    changes = tmp_path / "changes.csv"
    commands.run("audit", data, *reading, "--apply", edited, "--changes-only", "--out", changes)
    assert {(line["target"], int(line["row"]) - 2) for line in lines_of(changes)} == wrong
    with pytest.raises(capstext.CapstextError, match="once for each target"):
        commands.run("audit", data, *reading[-4:], "--apply", edited, "--out", tmp_path / "x.csv")


def test_a_child_that_contradicts_its_parent_is_found_though_the_text_says_nothing():
    rows = toy_rows.tickets(100)
    rows[5]["area"] = {"food": "sport", "sport": "food"}[rows[5]["area"]]
    rows = [row | {"subject": f"ticket about item {n}"} for n, row in enumerate(rows)]
    found = capstext.audit(
        rows, text_column="subject", label_column=["area", "topic"], preset="fast", set=QUICK
    )
    assert {doubt.index for doubt in found if "belongs under" in doubt.reason} == {5}
    assert list(found.targets) == ["area", "topic"]


@pytest.mark.parametrize(
    ("cells", "typed", "mended"),
    [
        (["1,5 €", "45,0 €", "2,25 €", "3,0 €"], "4.5", "4,5 €"),
        (["1.5", "-$1,200.50", "2.25", "3"], "-12,5", "-12.5"),
        (["1.5", "45", "2.25", "3.5"], "", ""),
    ],
)
def test_a_number_is_mended_in_the_style_of_its_column(cells, typed, mended, tmp_path):
    rows = [{"text": f"item number {n} of these", "price": cell} for n, cell in enumerate(cells)]
    data = toy_rows.write(tmp_path / "data.csv", rows, delimiter=";")
    line = {"row": 3, "text": rows[1]["text"], "label": typed}
    sheet, out = toy_rows.write(tmp_path / "sheet.csv", [line]), tmp_path / "out.csv"
    commands.run("audit", data, "--task", "regress", "--apply", sheet, "--out", out)
    assert [row["price"] for row in lines_of(out, delimiter=";")] == [cells[0], mended, *cells[2:]]
    toy_rows.write(sheet, [line | {"label": "high"}])
    with pytest.raises(capstext.CapstextError, match="not a number"):
        commands.run("audit", data, "--task", "regress", "--apply", sheet, "--out", out)


def test_the_encoder_reviews_the_numbers_that_it_can_afford(encoders, monkeypatch, caplog):
    monkeypatch.setattr(budget, "piece_budget", lambda *_: 2500)
    rows, wrong = with_wrong_ratings(toy_rows.tickets(200))
    settings = QUICK | {"encoder": encoders["plain"]}
    with caplog.at_level("INFO", "capstext"):
        found = capstext.audit(rows, label_column="rating", preset="auto", set=settings)
    assert "most doubtful" in caplog.text
    assert {doubt.index for doubt in found[:3]} == wrong
    assert found[0].columns.body == rows[found[0].index]["body"]
    assert all(not doubt.low <= doubt.label <= doubt.high for doubt in found)


def test_the_encoder_reads_and_is_charged_for_only_the_cleaned_text(encoders, monkeypatch):
    texts, labels = toy_rows.emails(90)
    longer = [f"{text} {'river ' * 100}" for text in texts]
    labels[4] = next(label for label in toy.CUES if label != labels[4])
    settings = QUICK | {"encoder": encoders["plain"], "preset": "auto"}
    monkeypatch.setattr(budget, "piece_budget", lambda *_: 90 * 60)
    assert judge_for(read_corpus(longer, labels), settings).allowance().covers_all()
    audits = (capstext.audit(each, labels, set=settings) for each in (texts, longer))
    short, long = ([(doubt.index, doubt.score) for doubt in found] for found in audits)
    assert short and short == long


def test_each_target_has_its_own_curve(tmp_path):
    data, plot = toy_rows.write(tmp_path / "data.csv", toy_rows.tickets(100)), tmp_path / "c.svg"
    reading = [*label_columns("priority", "rating"), "--feature-column", "tier"]
    curves = json.loads(commands.run("curve", data, *reading, *FLAGS, "--json", "--out", plot))
    assert [curve["metric"] for curve in curves.values()] == ["accuracy", "error saved"]
    for name, curve in curves.items():
        first, *_, last = curve["points"]
        assert first["score"] + 0.15 < last["score"]
        assert name in plot.read_text()
