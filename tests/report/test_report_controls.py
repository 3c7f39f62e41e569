"""One report of two models in a real browser: its findings, filters, dialogs and tables."""

import pytest
import toy
from browsing import (
    MARKUP,
    cells,
    couplings_of,
    figures,
    has_focus,
    is_cut_off,
    is_on_screen,
    opened,
    shown_figure,
)
from playwright.sync_api import expect

import capstext

NAMES = {"food": "<script>alert(1)</script>", "sport": "$x$ [bold]\x1b[2J", "weather": "מזג 天气"}
SHOWN = {label: name.replace("\x1b", "\\x1b") for label, name in NAMES.items()}


@pytest.fixture(scope="module")
def two_models(tmp_path_factory):
    """The second has learned two labels the wrong way round. Three labels in the data are wrong."""
    folder = tmp_path_factory.mktemp("report")
    texts, labels = toy.texts(150)
    swapped = [{"food": "sport", "sport": "food"}.get(label, label) for label in labels]
    for name, arch, given in ("<b>good", "capsule", labels), ("swapped", "cnn", swapped):
        named = [NAMES[label] for label in given]
        settings = toy.QUICK | {"routing_iterations": 2}
        capstext.train(texts, named, arch=arch, vectors="none", set=settings, out=folder / name)
    texts, labels = toy.texts(60, seed=1)
    texts += [f"soup soup {MARKUP} soup", "rain", "a storm"]
    labels += ["weather", "sport", "sport"]
    toy.write_csv(folder / "data.csv", texts, [NAMES[label] for label in labels])
    arguments = "<b>good", "swapped", "--data", "data.csv", "--out", "report.html"
    result = toy.run("report", *arguments, cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder


@pytest.fixture
def report(browser, two_models):
    with opened(browser, (two_models / "report.html").as_uri()) as page:
        yield page


def test_errors_can_be_filtered_by_label(report):
    errors = report.locator("#m1 .errors")
    visible = errors.locator("li:visible p")
    assert visible.count() == 3
    errors.get_by_label("True").select_option(label=NAMES["weather"])
    assert visible.all_inner_texts() == [f"soup soup {MARKUP} soup"]
    errors.get_by_label("Predicted").select_option(label=NAMES["weather"])
    assert (visible.count(), errors.locator("output").inner_text()) == (0, "0 of 3")
    errors.get_by_label("True").select_option(label="any")
    assert sorted(visible.all_inner_texts()) == ["a storm", "rain"]

    many = report.locator("#m2 .errors")
    for first_new, count in (10, 40), (40, 43):
        many.get_by_role("button").press("Enter")
        assert many.locator("li:visible").count() == count
        assert has_focus(item := many.locator("li").nth(first_new)) and is_on_screen(item)


def test_the_findings_are_right_and_names_stay_text(report, two_models):
    text = report.inner_text("body")
    assert all(name in text for name in ("<b>good", *SHOWN.values()))
    assert report.locator("script").count() == 1
    assert report.locator("#m1 .headline dd").first.inner_text() == f"{60 / 63:.1%}"
    assert report.locator(".pair td").all_inner_texts() == ["", "20", "40", "0", "3"]
    assert "<b>good gets more texts right" in report.inner_text(".pair figcaption")
    phrases = report.locator("#m1 .phrases dd").nth(1).locator("bdi").all_inner_texts()
    assert phrases[0] in toy.CUES["food"]
    inside = report.locator("#m1 details:has(.heat)").first
    assert inside.locator(".heat").count() == 4
    even, routed = (table.all_inner_texts() for table in couplings_of(inside))
    assert set(even) == {"33.3"} != set(routed)
    assert sum(map(float, routed[:3])) == pytest.approx(100, abs=0.2)
    assert report.locator("#m2 .couplings").count() == 0

    doubts = report.locator("#m1 .doubts li")
    assert sorted(doubts.locator(".place").all_inner_texts()) == ["line 62", "line 63", "line 64"]
    assert report.inner_text(".change b") == f"{-100 * 40 / 63:+.1f}"

    rows = {row[0]: row[1:] for row in cells(report.locator("#m1 .thresholds"))}
    assert rows["0"] == ["63", "100.0%", f"{60 / 63:.1%}", "3"]
    for each in capstext.load(two_models / "<b>good").evaluate(two_models / "data.csv").coverage:
        accuracy = f"{each.accuracy:.1%}" if each.coverage else "–"
        assert rows[str(each.min_confidence)][1:3] == [f"{each.coverage:.1%}", accuracy]


def test_disputes_are_shaded_as_each_model_sees_them(report):
    disputes = report.locator("#comparison li")
    assert disputes.count() == 40
    right, wrong = (figures(side) for side in disputes.first.locator(".side").all())
    assert min(right, key=right.get) == max(wrong, key=wrong.get)
    assert max(wrong, key=wrong.get) in toy.CUES["food"] + toy.CUES["sport"]
    mark = disputes.first.locator("mark").first
    assert shown_figure(mark) == "none"
    report.locator("#comparison").get_by_label("Show each word’s figure").check()
    assert mark.get_attribute("data-figure") in shown_figure(mark)


def test_cells_and_labels_open_their_examples_from_the_keyboard(report):
    dialog, counts = report.get_by_role("dialog"), report.locator("#m1 .confusion button")
    assert counts.all_inner_texts() == ["20", "2", "20", "1", "20"]
    counts.first.focus()
    for key, place, title, listed in (
        ("Home", 0, f"{SHOWN['sport']}, predicted rightly", "10 of 20"),
        ("ArrowRight", 1, f"True {SHOWN['sport']}, predicted {SHOWN['weather']}", "2 of 2"),
        ("ArrowDown", 2, f"{SHOWN['food']}, predicted rightly", "10 of 20"),
    ):
        report.keyboard.press(key)
        report.keyboard.press("Enter")
        assert dialog.locator("h2, output").all_inner_texts() == [title, listed]
        assert is_on_screen(dialog) and dialog.locator("li:visible").count() == int(listed[:2])
        report.keyboard.press("Escape")
        assert has_focus(counts.nth(place))
    report.keyboard.press("Tab")
    assert report.locator(".confusion :focus").count() == 0

    (label := report.locator("#m1 .labels").get_by_role("button", name=NAMES["weather"])).click()
    texts = [text[:9] for text in dialog.locator("li p").all_inner_texts()]
    assert sorted(texts) == ["a storm", "rain", "soup soup"]
    assert dialog.locator(".summary p").all_inner_texts() == [
        f"Missed: 1. Given in its place: {SHOWN['food']} (1).",
        f"Wrongly given: 2. In place of: {SHOWN['sport']} (2).",
    ]
    assert dialog.locator(".summary").bounding_box()["y"] < dialog.locator("ol").bounding_box()["y"]
    dialog.get_by_role("button", name="Close").click()
    assert has_focus(label) and dialog.is_hidden()


def test_tables_sort(report):
    table = report.locator("#m1 .labels")
    heading = table.get_by_role("button", name="Precision")
    for order in "ascending", "descending":
        heading.press("Enter")
        shares = [float(row[2].removesuffix("%")) for row in cells(table)]
        assert shares == sorted(shares, reverse=order == "descending") and len(set(shares)) == 3
        assert table.locator("[aria-sort]").get_attribute("aria-sort") == order
    assert has_focus(heading)
    for _ in "ascending", "descending":
        table.get_by_role("button", name="Errors").press("Enter")
        report.keyboard.press("Tab")
        assert has_focus(table.locator("tbody button").first)
    models = report.locator(".main-scores")
    for first in "<b>good", "swapped":
        models.get_by_role("button", name="Model").click()
        assert cells(models)[0][0] == first


def test_no_table_hides_a_figure_without_saying_so(report):
    labels = report.locator("#m1 .labels")
    labels.locator("bdi").first.evaluate("name => name.textContent = 'unbreakable'.repeat(9)")
    labels.locator("td").nth(3).evaluate("count => count.textContent = '123,456'")
    assert not is_cut_off(labels)
    hint = report.locator(".sideways:has(+ .scroll > .main-scores)")
    assert is_cut_off(report.locator(".main-scores"))
    expect(hint).to_be_visible()
    expect(report.locator(".cut > .main-scores")).to_have_count(1)
    report.eval_on_selector(".cut", "box => box.scrollLeft = box.scrollWidth")
    expect(report.locator(".cut > .main-scores")).to_have_count(0)
    assert report.locator("#m1 .sideways:has(+ .scroll > .labels)").is_hidden()
