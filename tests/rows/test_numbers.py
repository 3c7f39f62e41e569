import math
import random

import numpy as np
import pandas as pd
import pytest
import toy
import toy_rows
from scipy import stats
from sklearn.metrics import cohen_kappa_score

import capstext
from capstext import CapstextError
from capstext.text.cell_numbers import has_decimal_commas, number_in

NEW = toy_rows.tickets(400, seed=1)
TRUTH = np.array([row["rating"] for row in NEW])


def inspected(tmp_path, labels, column="label", **options):
    texts = toy.texts(len(labels) * 5)[0]
    rows = [{"text": text, column: label} for text, label in zip(texts, labels * 5, strict=True)]
    return capstext.inspect(toy_rows.write(tmp_path / "data.csv", rows, delimiter=";"), **options)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.5", "-2", "+.5", "1e3", "−4"], [1.5, -2, 0.5, 1000, -4]),
        (["1,5", "1,234", "1.234,5", "2.000"], [1.5, 1.234, 1234.5, 2000]),
        (["1,234", "1,234.5", "1.234", "1,234,567"], [1234, 1234.5, 1.234, 1234567]),
        (["$3.50", "-$2", "12 %", "4 €", "1 234.5"], [3.5, -2, 12, 4, 1234.5]),
        (["1.234", "1.234.567", "９５０"], [1234, 1234567, 950]),
        (["inf", "1.2.3", "3 stars", "1e999", "1_0", ""], [None] * 6),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, numbers):
    decimal_comma = has_decimal_commas(cells)
    assert [number_in(cell, decimal_comma=decimal_comma) for cell in cells] == numbers


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (["1.5", "2", "3.25"], "regress"),
        (["1,5", "2", "3,5"], "regress"),
        (["4.5", "4.50", "3", "1.25"], "regress"),
        (["1,25", "2", "3,75", "N/A", ""], "regress"),
        (["1", "2", "3"], "classify"),
        (["1.0", "2.0", "3.0"], "classify"),
        (["1.1", "1.10", "2.3"], "classify"),
        (["3.8", "3.9", "3.10", "3.11"], "classify"),
        (["3.90", "3.10", "3.11"], "regress"),
        (["01.1", "01.2", "02.1"], "classify"),
        (["1", "2", "3", "1,2", "2,3"], "classify"),
        (["1", "4", "27", "3,17", "8,20"], "classify"),
        ([*"123456789", "4,25", "8,30", "7,9,25"], "classify"),
        (["1", "8", "40", "7,5", "2,25"], "regress"),
    ],
)
def test_decimals_are_numbers_but_codes_and_sets_are_not(tmp_path, labels, task):
    assert inspected(tmp_path, labels).task == task


@pytest.mark.parametrize("first", ["3,7,10", "3;7", "[3, 7]"])
def test_a_first_row_with_several_label_numbers_is_no_header(tmp_path, first):
    labels = [first, *(str(n % 3) for n in range(11))]
    lines = map("\t".join, zip(toy.texts(12)[0], labels, strict=True))
    (path := tmp_path / "data.tsv").write_text("\n".join(lines))
    assert capstext.inspect(path).count == 12


def test_the_task_overrules_the_labels(tmp_path):
    assert len(inspected(tmp_path, ["1.5", "2", "3.25"], task="classify").labels) == 3
    assert inspected(tmp_path, ["1", "2", "3"], task="regress").numbers.median == 2


@pytest.mark.parametrize("column", ["Fix Version", "category", "diagnosis_code"])
def test_decimals_under_the_name_of_a_code_are_classes(tmp_path, column):
    labels = ["1.1", "1.2", "2.3"]
    assert inspected(tmp_path, labels, column).task == "classify"
    assert inspected(tmp_path, labels, column, task="regress").task == "regress"


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize(("first", "count"), [("0,5", 40), ("n/a", 39)])
def test_pairs_without_a_header_may_have_decimal_commas(tmp_path, separator, first, count):
    scores = [first, *(f"{n % 5},{n % 7}" for n in range(1, 40))]
    rows = zip(toy_rows.pairs(40), scores, strict=True)
    lines = (separator.join([row["sentence1"], row["sentence2"], score]) for row, score in rows)
    (path := tmp_path / "data.csv").write_text("\n".join(lines))
    found = capstext.inspect(path)
    assert (found.task, found.text_columns, found.count) == ("regress", ["1", "2"], count)


def test_a_classifier_is_not_asked_for_numbers(fields_model):
    with pytest.raises(CapstextError, match="task"):
        fields_model.evaluate(NEW, label_column="rating", task="regress")


def test_whole_numbers_get_a_hint_only_under_the_name_of_a_rating(tmp_path, caplog):
    caplog.set_level("INFO", "capstext")
    inspected(tmp_path, ["1", "2", "3"], "class")
    assert "regress" not in caplog.text
    inspected(tmp_path, ["1", "2", "3"], "Star Rating")
    assert "regress" in caplog.text


def test_a_cell_that_is_no_number_is_named(tmp_path):
    with pytest.raises(CapstextError, match=r"line 4.*'high'"):
        inspected(tmp_path, ["1.5", "2", "high"], task="regress")


def test_whole_numbers_in_one_file_join_decimals_in_another(tmp_path):
    whole = [{"text": row["body"], "y": round(row["rating"])} for row in NEW[:20]]
    decimal = [{"text": row["body"], "y": row["rating"]} for row in NEW[20:40]]
    paths = [
        toy_rows.write(tmp_path / name, rows)
        for name, rows in (("a.csv", whole), ("b.csv", decimal))
    ]
    found = capstext.inspect(paths)
    assert (found.task, found.count) == ("regress", 40)


def test_values_are_near_and_intervals_hold_most(number_model):
    found = pd.DataFrame(number_model.annotate(NEW))
    assert list(found) == ["value", "low", "high"]
    assert list(found.value) == number_model.predict(NEW)
    within = (found.low <= TRUTH) & (found.high >= TRUTH)
    scores = number_model.evaluate(NEW)
    assert 0.8 < scores.interval_coverage < 0.98
    assert scores.interval_coverage == pytest.approx(within.mean(), abs=0.005)
    assert scores.mean_absolute_error == pytest.approx(np.abs(found.value - TRUTH).mean(), abs=1e-4)
    assert scores.mean_absolute_error < scores.baseline_error / 2
    assert scores.pearson == pytest.approx(stats.pearsonr(found.value, TRUTH).statistic, abs=1e-4)
    assert scores.spearman == pytest.approx(stats.spearmanr(found.value, TRUTH).statistic, abs=1e-4)
    assert "accuracy" not in scores
    assert "accuracy" not in number_model.validation


def test_ratings_also_get_a_label_and_a_kappa():
    def rounded(rows):
        return [
            {"text": row["body"], "stars": min(max(round(row["rating"]), 1), 5)} for row in rows
        ]

    model = toy_rows.train(rounded(toy_rows.tickets(120)), task="regress")
    new = rounded(NEW)
    frame = model.annotate_frame(pd.DataFrame(new))
    assert list(frame)[2:] == ["predicted_value", "low", "high", "predicted_label"]
    expected = cohen_kappa_score(frame.stars, frame.predicted_label, weights="quadratic")
    assert model.evaluate(new).quadratic_kappa == pytest.approx(expected)
    assert expected > 0.8


def test_a_long_tail_does_not_spoil_the_usual_numbers():
    def prices(rows):
        draw = random.Random(0)
        worths = (1.6 * row["rating"] + draw.gauss(0, 0.3) for row in rows)
        return [row["body"] for row in rows], list(map(math.exp, worths))

    model = toy_rows.train(*prices(toy_rows.tickets(160)))
    texts, truth = prices(NEW)
    assert np.median(np.abs(np.log(np.divide(model.predict(texts), truth)))) < 0.6


def test_the_words_add_up_to_the_number(number_model):
    for row, found, value in zip(
        NEW, number_model.explain(NEW[:10]), number_model.predict(NEW[:10]), strict=False
    ):
        assert found.bias + sum(word.contribution for word in found.words) == pytest.approx(
            value, abs=1e-4
        )
        if "superb" in row["body"]:
            assert max(found.words, key=lambda word: word.contribution).text == "superb"


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.predict_proba(["good"]),
        lambda model: model.predict(["good"], min_confidence=0.5),
        lambda model: model.annotate(["good"], top_k=2),
        lambda model: model.explain(["good"], against="3"),
        lambda model: model.evaluate(NEW, task="classify"),
        lambda model: toy_rows.train(*toy.texts(30), teacher=model),
        lambda model: toy_rows.train(["a b", "b c", "c d"], [1.5, 1.5, 1.5], task="regress"),
    ],
)
def test_what_numbers_cannot_do_is_refused(number_model, call):
    with pytest.raises(CapstextError):
        call(number_model)


def test_a_saved_model_is_the_same_and_a_worse_one_is_seen_to_be(number_model, tmp_path):
    number_model.save(tmp_path / "model")
    loaded = capstext.load(tmp_path / "model")
    assert (loaded.task, loaded.annotate(NEW[:5])) == ("regress", number_model.annotate(NEW[:5]))
    worse = toy_rows.train(toy_rows.tickets(12), text_column="body", label_column="rating")
    assert loaded.evaluate(NEW, against=worse).against.interval[0] > 0


def test_intervals_are_wide_only_where_the_errors_are():
    def noisy_at_the_top(rows):
        draw = random.Random(len(rows))
        noises = (draw.gauss(0, 1.5 * ("superb" in row["body"])) for row in rows)
        numbers = [3 * row["rating"] + 2 * noise for row, noise in zip(rows, noises, strict=True)]
        return [row["body"] for row in rows], numbers

    model = toy_rows.train(
        *noisy_at_the_top(toy_rows.tickets(900)), settings={"holdout": 0.6, "epochs": 1}
    )
    top, middle = model.annotate(
        ["we saw a superb goal again today", "we saw a poor goal again today"]
    )
    assert top.high - top.low > 1.5 * (middle.high - middle.low)


def test_a_stray_number_does_not_spoil_the_others():
    rows = toy_rows.tickets(160)
    numbers = [-9999, *(row["rating"] for row in rows[1:])]
    model = toy_rows.train([row["body"] for row in rows], numbers)
    assert np.abs(model.predict([row["body"] for row in NEW]) - TRUTH).mean() < 0.8
