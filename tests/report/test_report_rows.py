"""The report, for models of several columns, of numbers and of several targets."""

import numpy as np
import pytest
import toy
import toy_rows
from browsing import cells, figures, opened, written
from scipy.stats import ttest_1samp

from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.report.numbers import mean_with_interval
from capstext.report.page import build_page

TARGETS = ["area", "topic", "priority", "rating"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, targets_model, number_model, fields_model, encoded_targets_model):
    """In the first row of its data, the priority and the rating are wrong."""
    folder = tmp_path_factory.mktemp("rows")
    models = {"all": targets_model, "number": number_model, "fields": fields_model}
    for name, model in (models | {"encoded": encoded_targets_model}).items():
        model.save(folder / name)
    rows = toy_rows.tickets(40, seed=1)
    body = "we saw the <i>it</i> " * 40 + "superb"
    rows[0] |= {"subject": "goal", "body": body, "tier": "plus", "topic": "goal", "area": "sport"}
    rows[0] |= {"priority": "high", "rating": -20.5}
    toy_rows.write(folder / "data.csv", rows)
    return folder


def test_each_target_has_its_sections_and_its_rivals(chromium, folder, targets_model, number_model):
    data = folder / "data.csv"
    path = written([folder / name for name in ("all", "fields", "number")], data)
    scores = targets_model.evaluate(data)
    with opened(chromium, path.as_uri()) as page:
        ids = page.locator("[id]").evaluate_all("all => all.map(each => each.id)")
        links = page.locator("nav a").evaluate_all("all => all.map(each => each.hash.slice(1))")
        assert len(set(ids)) == len(ids) and set(links) <= set(ids)
        overview = cells(page.locator("table.targets"))
        own = {row[0]: row[-1] for row in overview if row[1] == "all"}
        assert list(own) == TARGETS
        assert own["priority"] == f"{scores['priority'].accuracy:.1%}"
        assert own["rating"] == f"{scores['rating'].mean_absolute_error:#.3g}"
        assert [row[:2] for row in overview if row[1] != "all"] == [
            ["priority", "fields"],
            ["rating", "number"],
        ]

        def section(title):
            return page.locator(f"section:has(h2:has-text('{title}'))")

        # A long body hides no other column, and the terms say which one they are in.
        for name in "all", "fields":
            error = section(f"priority: {name}").locator(".errors li", has_text="line 2").first
            assert error.locator("p .column").all_inner_texts() == ["subject", "body", "tier"]
            assert "<i>it</i>" in error.locator(".whole div").text_content()
        topic = section("topic: all")
        assert topic.locator(".phrases dd .column").first.inner_text() == "subject"
        assert topic.locator(".heat").count() and not section("area: all").locator(".heat").count()

        rating = section("rating: number")
        worst = rating.locator(".errors li").first
        terms = figures(worst)
        assert "-20.5" in worst.inner_text() and max(terms, key=terms.get) == "superb"
        raising, lowering = (rating.locator(".phrases dd").nth(n).inner_text() for n in (0, 1))
        assert "superb" in raising and "awful" in lowering and "awful" not in raising
        assert sum(int(row[1]) for row in cells(rating.locator(".bands"))) == 40
        change = number_model.evaluate(data).mean_absolute_error
        change -= scores["rating"].mean_absolute_error
        assert section("rating: Comparison").locator(".change b").inner_text() == f"{change:+#.3g}"


def test_the_pictures_and_the_shuffle_are_of_the_cleaned_text(chromium, email_model, tmp_path):
    email_model.save(tmp_path / "model")
    data = toy.write_csv(tmp_path / "data.csv", *toy_rows.emails(30, seed=1))
    with opened(chromium, written([tmp_path / "model"], data).as_uri()) as page:
        assert "wrote" not in page.locator("details:has(.heat)").first.text_content()
        unsure = page.locator(".unsure li").first
        assert "wrote" not in unsure.locator("p").inner_text()
        assert "wrote" in unsure.locator(".whole").text_content()
        assert float(cells(page.locator(".order"))[0][-1]) > -10


@pytest.mark.parametrize("effort", ["quick", "best"])
def test_targets_of_several_parts(folder, encoded_targets_model, effort):
    data = toy_rows.write(folder / "few.csv", toy_rows.tickets(8, seed=2))
    page = build_page([folder / "encoded"], data, ReadOptions(), effort=effort)
    error = encoded_targets_model.evaluate(data, effort=effort)["rating"].mean_absolute_error
    assert f"<dd>{error:#.3g}</dd>" in page and page.count(f"at the effort {effort}<") == 2


def test_each_targets_training_data_is_judged(chromium, folder):
    rows = toy_rows.tickets(80, seed=3)
    rows[0]["rating"] = 45.5
    rows.append(rows[1] | {"topic": "goal" if rows[1]["topic"] == "bread" else "bread"})
    train = toy_rows.write(folder / "train.csv", rows)
    data = toy_rows.write(folder / "few.csv", toy_rows.tickets(8, seed=2))
    settings = {"preset": "fast", "vectors": "none", "epochs": 1}
    with opened(chromium, written([folder / "encoded"], data, train, settings).as_uri()) as page:
        copies = page.locator("#training .conflicts li")
        assert copies.locator(".column").all_inner_texts() == ["subject", "body"]
        assert page.inner_text("#training-2 h2").startswith("rating: Training data")
        assert "labelled 45.5" in page.locator("#training-2 .doubts li").first.inner_text()
        assert len(cells(page.locator("#training-2 .curve"))) > 1


def test_a_model_of_another_target_is_refused(folder):
    with pytest.raises(CapstextError, match="'fields' predicts priority"):
        build_page([folder / "encoded", folder / "fields"], folder / "data.csv", ReadOptions())


def test_numbers_of_different_columns_are_not_compared(folder):
    rows = [row | {"double": 2 * row["rating"]} for row in toy_rows.tickets(30)]
    data = toy_rows.write(folder / "double.csv", rows)
    toy_rows.train(data, text_column="body", label_column="double", out=folder / "double")
    with pytest.raises(CapstextError, match="different columns"):
        build_page([folder / "number", folder / "double"], data, ReadOptions())


def test_the_interval_of_a_change_is_students_and_copies_count_once():
    changes = np.random.default_rng(0).normal(0.3, 1, 12)
    expected = ttest_1samp(changes, 0).confidence_interval()
    for copies in 1, 5:
        found = mean_with_interval(changes.repeat(copies), np.arange(12).repeat(copies))
        assert found[1:] == pytest.approx(expected)
