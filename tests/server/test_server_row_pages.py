"""The server's pages, with models of several columns, of numbers and of several targets."""

import json
import re

import pytest
import toy_rows
from browsing import ask, figures, settled, visiting
from playwright.sync_api import expect

ROW = {"subject": "the goal", "body": "we saw the bread and it was awful", "tier": "plus"}


def enter(page, row):
    page.get_by_label("tier").select_option(row["tier"])
    for name in "subject", "body":
        page.get_by_label(name).fill(row[name])
    page.get_by_label("body").press("Enter")
    settled(page)


def numbers(page):
    return list(map(float, re.findall(r"[\d.]+", page.inner_text("#verdict"))))


def columns(page):
    return page.locator(".words .column").all_inner_texts()


def test_each_target_is_answered_and_explained(browser, targets_model, tmp_path):
    targets_model.save(tmp_path)
    (answer,), (explained,) = targets_model.annotate([ROW]), targets_model.explain([ROW])
    with visiting(browser, tmp_path) as page:
        expect(page.locator("#kind")).to_have_text("4 targets")
        assert page.is_hidden("#text")
        enter(page, ROW)
        buttons = page.locator("#targets button")
        assert buttons.locator("small:first-child").all_inner_texts() == list(answer)
        shown = buttons.locator("span").all_inner_texts()
        assert [text.split()[0] for text in shown[:3]] == ["sport", "goal", "low"]

        buttons.nth(2).click()
        settled(page)
        assert page.inner_text("#verdict").startswith("priority: low (")
        assert columns(page) == list(ROW) * 2
        term = explained["priority"].words[-1]
        assert figures(page.locator(".words").last) == {"plus": round(term.contrast, 3)}

        buttons.nth(3).click()
        settled(page)
        assert numbers(page) == pytest.approx(list(answer["rating"].values()), abs=0.006)
        terms = figures(page.locator(".words"))
        assert min(terms, key=terms.get) == "awful"

        # A long body hides neither the subject nor the feature, and the target stays chosen.
        enter(page, ROW | {"body": "we saw it " * 100 + "superb" + " we saw it" * 100})
        assert page.inner_text("#verdict").startswith("rating") and columns(page) == list(ROW)
        enter(page, dict.fromkeys(ROW, ""))
        assert page.inner_text(".problem") and page.is_hidden("#answer")


def test_a_numeric_feature_and_a_rating(chromium, tmp_path):
    rows = [
        {"<b>body": row["body"], "size": number, "stars": 1 + number // 15}
        for number, row in enumerate(toy_rows.tickets(60))
    ]
    model = toy_rows.train(rows, feature_column="size", task="regress", out=tmp_path)
    with visiting(chromium, tmp_path) as page:
        page.get_by_label("<b>body").fill("bread")
        page.get_by_label("size").fill("52.5")
        page.get_by_label("size").press("Enter")
        settled(page)
        (answer,) = model.annotate([("bread", 52.5)])
        assert numbers(page) == pytest.approx([answer.value, answer.low, answer.high], abs=0.006)
        assert f"rating is {answer.label}." in page.inner_text("#facts")
        assert columns(page) == ["<b>body", "size"]


def test_what_is_left_out_of_an_email_is_said_and_not_shaded(chromium, email_model, tmp_path):
    email_model.save(tmp_path)
    with visiting(chromium, tmp_path) as page:
        ask(page, "soup\n\nOn 3 March 2025, Support <help@example.com> wrote:\n> goal")
        assert page.locator(".words").all_inner_texts() == ["soup"] * 2
        assert "quoted replies" in page.inner_text("#left-out")


def test_the_sample_request_has_the_models_columns(chromium, fields_model, tmp_path):
    fields_model.save(tmp_path)
    with visiting(chromium, tmp_path, "docs") as page:
        form = page.get_by_role("form", name="POST /predict")
        (record,) = json.loads(form.locator("textarea").input_value())["texts"]
        assert list(record) == list(ROW) and "subject, body, tier" in form.inner_text()
        assert '"tier"' in form.locator(".command").text_content()
        form.get_by_role("button", name="Send").click()
        settled(page)
        reply = json.loads(form.locator(".reply pre").inner_text())
        assert reply["predictions"] == fields_model.annotate([record])
