"""The report, opened in a real browser."""

import re
from pathlib import Path

import numpy as np
import pytest
import toy
from browsing import (
    cells,
    figures,
    has_focus,
    is_cut_off,
    is_on_screen,
    opened,
    shown_figure,
    written,
)
from playwright.sync_api import expect
from scipy.stats import binomtest

import capstext
from capstext.report import cases, confusions
from capstext.report.comparison import mcnemar
from capstext.report.label_names import LabelNames

NAMES = {"food": "<script>alert(1)</script>", "sport": "$x$ [bold]\x1b[2J", "weather": "מזג 天气"}
SHOWN = {label: name.replace("\x1b", "\\x1b") for label, name in NAMES.items()}
MARKUP = "<img/src=x onerror=alert(1)> {{7*7}} 今天 שלום"
SPANS = Path(__file__).parents[1] / "saved" / "format-2" / "spans"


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


def test_each_accuracy_gets_its_lowest_threshold(chromium, classifier, classifier_folder, tmp_path):
    texts, labels = toy.texts(40, seed=1)
    mixed, label_sets = toy.mixed_texts(80, seed=1)  # of which one label is hard to guess
    texts, labels = texts + mixed, labels + [each[0] for each in label_sets]
    data = toy.write_csv(tmp_path / "data.csv", texts, labels)

    def marks(threshold):
        pairs = zip(classifier.predict(texts, min_confidence=threshold), labels, strict=True)
        return [guess == label for guess, label in pairs if guess]

    with opened(chromium, written([classifier_folder], data).as_uri()) as page:
        rows = [row for row in cells(page.locator(".goals")) if row[1] not in ("0", "none")]
    assert len(rows) >= 2
    for goal, threshold, answered, _, accuracy in rows:
        kept = marks(float(threshold))
        assert [answered, accuracy] == [str(len(kept)), f"{np.mean(kept):.1%}"]
        assert np.mean(marks(float(threshold) - 0.001)) < int(goal[:-1]) / 100 <= np.mean(kept)


def test_errors_are_shaded_against_the_true_label(
    chromium, classifier, classifier_folder, tmp_path
):
    text = "soup cheese bread goal"
    usual = classifier.explain([text])[0]
    (truth,) = set(toy.CUES) - {usual.label, usual.against}
    known, (label,) = toy.texts(1)
    data = toy.write_csv(tmp_path / "data.csv", [text, "rain", *known], [truth, "pets", label])
    with opened(chromium, written([classifier_folder], data).as_uri()) as page:
        shown = figures(page.locator(".errors li", has_text=text))
        words = classifier.explain([text], against=truth)[0].words
        assert shown == pytest.approx(
            {w.text: w.contrast for w in words if w.text in shown}, abs=1e-3
        )
        assert shown != pytest.approx({w.text: w.contrast for w in usual.words}, abs=1e-3) and shown
        assert "for weather against weather" in page.inner_text(".errors li:has-text('pets')")
        lacking, overlap = page.locator(".warnings li").all_inner_texts()
        assert "(pets)" in lacking and "1 of the 3 evaluation texts are also in" in overlap


def test_a_cut_text_can_be_read_further(chromium, classifier_folder, tmp_path):
    text = f"{MARKUP} {'we saw ' * 100}soup cheese"
    data = toy.write_csv(tmp_path / "data.csv", [text, "rain"], ["pets", "food"])
    with opened(chromium, written([classifier_folder], data).as_uri()) as page:
        cut = page.locator(".errors li", has_text="soup")
        assert text not in cut.inner_text() and page.locator(".errors summary").count() == 1
        cut.locator("summary").click()
        assert text in cut.inner_text()


def couplings_of(sample):
    return [table.locator("td[style]") for table in sample.locator(".couplings").all()]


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


def test_every_confusion_of_many_labels_has_an_example(chromium, tmp_path, monkeypatch):
    monkeypatch.setattr(cases, "_SUREST_ERRORS", 5)
    monkeypatch.setattr(cases, "_ENOUGH_ERRORS", 10)
    monkeypatch.setattr(confusions, "_MAX_MATRIX_LABELS", 25)
    names = [f"{'a_long_and_common_start_' * 6}{n}_and_a_common_end" for n in range(30)]
    texts = [f"about word{n % 30} and {n}" for n in range(90)]
    capstext.train(texts, names * 3, vectors="none", set=toy.QUICK, out=tmp_path / "model")
    data = toy.write_csv(tmp_path / "data.csv", texts[1:] * 3, (names * 3)[:-1] * 3)
    confusion = capstext.load(tmp_path / "model").evaluate(data).confusion
    pairs = sum(n > 0 and a != b for a, row in confusion.items() for b, n in row.items())
    with opened(chromium, written([tmp_path / "model"], data).as_uri()) as page:
        assert len({row[0] for row in cells(page.locator(".labels"))}) == 30
        assert len(cells(page.locator(".confusion"))) == 25
        assert len(cells(page.locator(".confused"))) == pairs >= 30
        assert page.locator(".errors li").count() <= pairs + 5
        assert page.locator(".confusion .shade:not(:has(button))").count() == 0
        listed = page.locator("tbody button").evaluate_all(
            """buttons => buttons.map(button => {
                button.click();
                return document.querySelectorAll("dialog li").length;
            })"""
        )
        assert min(listed) >= 1


def test_the_training_datas_wrong_labels_and_curve(chromium, classifier_folder, tmp_path):
    texts, labels = toy.texts(150)
    texts, labels = [*texts, f"soup {MARKUP} bread", texts[1]], [*labels, "sport", "weather"]
    train = toy.write_csv(tmp_path / "train.csv", texts, labels)
    data = toy.write_csv(tmp_path / "data.csv", *toy.texts(9, seed=1))
    settings = toy.QUICK | {"preset": "fast", "vectors": "none", "epochs": 2}
    path = written([classifier_folder], data, train, settings)
    with opened(chromium, path.as_uri()) as page:
        doubts = page.locator("#training .doubts li")
        assert sorted(doubts.locator(".place").all_inner_texts()) == ["line 152", "line 153"]
        planted = doubts.filter(has_text=MARKUP)
        assert planted.locator("b").all_inner_texts() == ["sport", "food"]
        assert page.inner_text("#training .conflicts .place") == "lines 3, 153"
        counts = [int(row[0]) for row in cells(page.locator(".curve"))]
        assert len(counts) == 4 and counts == sorted(counts) and counts[-1] in (121, 122)
        assert "label" in page.inner_text(".advice")
        assert "Its copy in line 3 " in page.inner_text("#training .doubts")
        assert not re.search(r"\brows? \d", page.inner_text("body"))
        assert page.locator("#training img").count() == 1


def test_long_names_are_cut_but_stay_distinct():
    labels = [f"{'x' * 200}{a}{'y' * 200}{b}" for a in "ab" for b in "cd"] + ["z" * 120, "z" * 999]
    written = list(map(LabelNames(labels).text, labels))
    assert len(set(written)) == len(labels) and max(map(len, written)) < 130
    assert written[4] == labels[4] and "yc" in written[0]


@pytest.mark.parametrize("counts", [(0, 1), (3, 12), (40, 25), (7, 7), (900, 1000)])
def test_mcnemars_test_is_the_exact_binomial(counts):
    gains = np.repeat([1, -1, 0], [*counts, 5])
    rows = np.arange(len(gains))
    expected = pytest.approx(binomtest(counts[0], sum(counts)).pvalue)
    assert mcnemar(gains, rows) == expected
    assert mcnemar(gains.repeat(4), rows.repeat(4)) == expected  # copies are no further evidence
    assert mcnemar(gains * 0, rows) == 1


def test_mistakes_are_explained_and_change_nothing(classifier_folder, tagger_folder, tmp_path):
    data = toy.write_csv(tmp_path / "data.csv", *toy.texts(9))
    (old := tmp_path / "old.html").write_text("an earlier report")
    before = toy.read_files(tmp_path)
    for arguments, out, message in (
        ([classifier_folder, "--train", old], old, "is in, the input"),
        ([classifier_folder, "--set", "epochs=1"], old, "Give both, or neither"),
        ([classifier_folder, tagger_folder], old, "but not both"),
        ([classifier_folder], data, "is the input file"),
        ([classifier_folder], classifier_folder / "r.html", "inside the model's folder"),
    ):
        result = toy.run("report", *arguments, "--data", data, "--out", out)
        assert result.returncode == 1 and message in result.stderr
    assert toy.read_files(tmp_path) == before
