"""What the report says of a classifier's answers and data, and what it refuses."""

import re

import numpy as np
import pytest
import toy
from browsing import (
    MARKUP,
    cells,
    figures,
    opened,
    written,
)
from scipy.stats import binomtest

import capstext
from capstext.report import cases, confusions
from capstext.report.comparison import mcnemar
from capstext.report.label_names import LabelNames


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
