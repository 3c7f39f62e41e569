"""The report, for each kind of network, for sets of labels and for entities."""

from pathlib import Path

import pytest
import toy
from browsing import (
    cells,
    couplings_of,
    figures,
    opened,
    written,
)

import capstext

SPANS = Path(__file__).parents[1] / "saved" / "format-2" / "spans"


@pytest.mark.parametrize("task", ["classify", "tag"])
def test_every_network_can_be_reported(chromium, tmp_path, task):
    make = toy.sentences if task == "tag" else toy.texts
    folders = []
    for preset in "fast", "paper":
        for arch in "capsule", "cnn", "lstm":
            folders.append(tmp_path / f"{preset}-{arch}")
            settings = {"epochs": 1, "width": 16, "holdout": 0 if arch == "cnn" else 0.2}
            settings["primary_capsules"] = 4
            options = {"preset": preset, "arch": arch, "vectors": "none", "set": settings}
            capstext.train(*make(30), out=folders[-1], **options)
    inputs, labels = make(12, seed=1)
    if task == "tag":
        inputs, labels = (
            [*inputs, ["x" * 10**5, *(inputs[0] * 10)[:30]]],
            [*labels, ["X", *(labels[0] * 10)[:30]]],
        )
        data = toy.write_columns(tmp_path / "data.conll", inputs, labels)
    else:
        data = toy.write_csv(tmp_path / "data.csv", [*inputs, "a b " * 9000], [*labels, "other"])
    path = written(folders, data)
    assert "x" * 100 not in path.read_text("utf-8") and "a b " * 600 not in path.read_text("utf-8")
    with opened(chromium, path.as_uri()) as page:
        assert page.locator(".pair").count() == 15
        iterations = [
            len(couplings_of(page.locator(f"#m{n} details:has(.heat)").first)) for n in range(1, 7)
        ]
        assert iterations == [2 if task == "tag" else 0, 0, 0, 3, 0, 0]
        assert page.get_by_text("routes in one pass").count() == (task == "classify")


def test_a_multi_label_report_shows_what_was_missed(browser, multi_label_folder, tmp_path):
    rows = "soup today,food", "", ",food", "goal and rain,sport|food", "a storm,weather|sport"
    (data := tmp_path / "data.csv").write_text("\n".join(["text,labels", *rows]))
    with opened(browser, written([multi_label_folder], data).as_uri()) as page:
        page.get_by_label("Missed").select_option(label="food")
        facts = page.inner_text(".errors li:visible .facts")
        assert "food, sport" in facts and "sport, weather" in facts and facts.endswith("line 5")
        assert "for weather for food" in facts
        shown = figures(page.locator(".errors li:visible"))
        assert max(shown, key=shown.get) == "rain"
        page.locator(".labels").get_by_role("button", name="sport").click()
        assert page.locator("dialog li p").all_inner_texts() == ["a storm"]
        assert page.inner_text("dialog .summary p") == "Missed: 1. Given in its place: (none) (1)."
        assert "against sport for sport" in page.inner_text("dialog .facts")
        assert "1 " in page.inner_text(".warnings")  # the row without a text


def test_entity_models_are_compared_by_their_spans(chromium, tmp_path):
    sentences, tags = toy.sentences(40, seed=1)
    for name, marks in ("data", {"DET": "B-X", "NOUN": "I-X"}), ("nouns", {"NOUN": "B-X"}):
        marked = [[marks.get(tag, "O") for tag in each] for each in tags]
        toy.write_columns(tmp_path / f"{name}.conll", sentences, marked)
    capstext.train(tmp_path / "nouns.conll", set=toy.QUICK, out=tmp_path / "nouns")
    folders, data = [SPANS, tmp_path / "nouns"], tmp_path / "data.conll"
    expected = [f"{capstext.load(folder).evaluate(data).span_f1:.1%}" for folder in folders]
    with opened(chromium, written(folders, data).as_uri()) as page:
        column = page.locator(".main-scores thead th").all_inner_texts().index("Span F1")
        assert [row[column] for row in cells(page.locator(".main-scores"))] == expected
        (row,) = cells(page.locator(".by-label"))
        assert [row[0], *row[2:4]] == ["X", *expected] and len(set(expected)) == 2
        assert "span F1 changes by -" in page.inner_text(".change")
        assert page.inner_text(".warnings li:has-text('I-X')").startswith("nouns: ")
        page.locator("#m2 .spans tbody button").click()
        errors = cells(page.locator("#m2 .spans"))[0][-1]
        assert page.inner_text("dialog output") == f"{errors} of {errors}"
        assert page.locator("dialog li .target").count() == int(errors)
        assert "Given in its place: " in page.inner_text("dialog .summary")


def test_an_entity_models_thresholds_count_spans(chromium, tmp_path):
    sentences, tags = toy.sentences(40, seed=1)
    for sentence in sentences[::2]:
        sentence[0] = "those"  # an unseen word, before what may or may not be a noun
    marked = [[{"DET": "B-X", "NOUN": "I-X"}.get(tag, "O") for tag in each] for each in tags]
    data = toy.write_columns(tmp_path / "data.conll", sentences, marked)
    true = {
        (n, at, at + 2)
        for n, each in enumerate(tags)
        for at, tag in enumerate(each)
        if tag == "DET"
    }
    with opened(chromium, written([SPANS], data).as_uri()) as page:
        rows = cells(page.locator(".thresholds"))
    model = capstext.load(SPANS)
    for threshold, *shown in rows:
        answers = enumerate(model.annotate(sentences, min_confidence=float(threshold)))
        found = {
            (n, s["token_start"], s["token_end"]) for n, each in answers for s in each["spans"]
        }
        right = len(found & true)
        precision = f"{right / len(found):.1%}" if found else "–"
        assert shown == [
            str(len(found)),
            precision,
            f"{right / len(true):.1%}",
            str(len(found) - right),
        ]
    assert len({row[1] for row in rows}) > 2
