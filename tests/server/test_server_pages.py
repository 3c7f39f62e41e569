"""The server's pages, in a real browser."""

import json
import shlex
from pathlib import Path

import pytest
from browsing import ask, figures, has_focus, is_on_screen, settled, shown_figure, visiting
from playwright.sync_api import expect

import capstext

SPANS = Path(__file__).parents[1] / "saved" / "format-2" / "spans"


def titles(page):
    return page.locator("#shadings h3").all_inner_texts()


def test_a_label_is_set_against_any_rival(browser, classifier_folder, classifier):
    text = "soup cheese goal <img src=x onerror=alert(1)> שלום 😀"
    with visiting(browser, classifier_folder) as page:
        ask(page, text)
        assert page.inner_text("#verdict").startswith("food (")
        assert page.locator(".words").all_inner_texts() == [text] * 2
        for key in "Tab", "Tab", "ArrowRight", "Enter":
            page.keyboard.press(key)
        settled(page)
        rival = page.locator("#choices button").nth(1)
        assert has_focus(rival) and rival.get_attribute("aria-pressed") == "true"
        name = rival.locator("span").inner_text()
        assert titles(page) == ["Why food", f"Rather than {name}"]
        word = classifier.explain([text], against=name)[0].words[0]
        assert figures(page.locator(".words").last)["soup"] == round(word.contrast, 3)

        mark = page.locator(".words mark").first
        assert shown_figure(mark) == "none"
        page.get_by_label("Show each word’s figure").check()
        assert f"{word.contribution:+.3f}" in shown_figure(mark)

        ask(page, "we saw the soup today")
        assert "of ordinary texts look more like" in page.inner_text("#novelty")
        ask(page, "quarterly invoices overdue")
        assert "would be turned away" in page.inner_text("#novelty")

        for blank in "", " \n\u3000", "\u200b":
            ask(page, blank)
            assert "Type a sentence" in page.inner_text(".problem")
            assert page.is_hidden("#answer") and page.is_hidden("#explanation")


def test_a_model_without_novelty_still_answers(browser):
    with visiting(browser, SPANS.parents[1] / "format-1" / "classifier") as page:
        ask(page, "soup")
        assert page.inner_text("#verdict").startswith("food") and page.is_hidden("#novelty")


def test_a_long_text_comes_a_part_at_a_time(browser, classifier_folder):
    with visiting(browser, classifier_folder) as page:
        ask(page, "今天天气很好" * 500 + " soup")
        assert page.locator(".words mark").count() == 240
        assert page.inner_text("#pager output") == "Words 2,882 to 3,001 of 3,001"
        page.get_by_role("button", name="Earlier").click()
        assert page.inner_text("#pager output") == "Words 2,762 to 2,881 of 3,001"

        ask(page, "soup " * 20_001)
        assert "at most 100,000 characters" in page.inner_text(".problem")
        assert page.inner_text("#verdict").startswith("food") and page.is_hidden("#explanation")


def test_waiting_and_failure_are_told_plainly(browser, classifier_folder):
    with visiting(browser, classifier_folder) as page:
        held = []
        page.route("**/predict", lambda route: held.append(route), times=1)
        page.fill("#text", "goal")
        with page.expect_request("**/predict"):
            page.get_by_role("button", name="Explain").press("Enter")
        assert page.inner_text(".status") == "Working…" and has_focus(page.locator(".send"))
        ask(page, "rain")  # this replaces the request that never came back
        assert page.inner_text("#verdict").startswith("weather")
        assert page.inner_text(".status") == page.inner_text(".problem") == ""

        page.route("**/predict", lambda route: route.fulfill(status=502, body="<h1>Bad"), times=1)
        ask(page, "rain")
        assert "status 502" in page.inner_text(".problem")
        page.stop_server()
        ask(page, "rain")
        assert page.inner_text(".problem").startswith("The server cannot be reached.")


def test_each_of_several_labels_is_explained_by_itself(browser, multi_label_folder):
    with visiting(browser, multi_label_folder) as page:
        ask(page, "we saw the soup and the goal today")
        assert sorted(page.inner_text("#verdict").split(", ")) == ["food", "sport"]
        for name, cue in ("food", "soup"), ("sport", "goal"):
            page.get_by_role("button", name=f"✓ {name}").click()
            settled(page)
            shares = figures(page.locator(".words"))
            assert titles(page) == [f"Why {name}"] and max(shares, key=shares.get) == cue
        page.get_by_role("button", name="weather").click()
        settled(page)
        assert titles(page) == ["Why not weather"]


def test_a_tagged_word_keeps_the_focus_with_its_explanation_in_sight(browser, tagger_folder):
    with visiting(browser, tagger_folder) as page:
        ask(page, "they walk the dog " * 30)
        assert is_on_screen(page.locator("#verdict"))
        words = page.locator("#choices button")
        page.keyboard.press("Tab")
        page.keyboard.press("Tab")
        for key, place, title in ("Home", 0, "“they” is PRON"), ("End", 119, "“dog” is NOUN"):
            page.keyboard.press(key)
            page.keyboard.press("Space")
            settled(page)
            assert titles(page)[0].startswith(title)
            assert has_focus(words.nth(place)) and is_on_screen(words.nth(place))
            assert is_on_screen(page.locator(".words").first)
        page.keyboard.press("Tab")
        assert has_focus(page.get_by_role("button", name="Earlier"))


def test_spans_are_listed(browser):
    with visiting(browser, SPANS) as page:
        ask(page, "they see the dog the river .")
        assert page.inner_text("#verdict") == "2 spans"
        assert page.locator("#spans b").all_inner_texts() == ["the dog", "the river"]


@pytest.mark.parametrize("folder", ["classifier_folder", "tagger_folder"])
def test_every_route_can_be_tried(browser, folder, request):
    folder = request.getfixturevalue(folder)
    with visiting(browser, folder, "docs") as page:
        routes = ["POST /predict", "POST /explain", "GET /health"]
        expect(page.locator("h2")).to_have_text(routes)
        for route, key in zip(routes, ["predictions", "explanations", "labels"], strict=True):
            form = page.get_by_role("form", name=route)
            form.get_by_role("button", name="Send").click()
            settled(page)
            assert form.locator(".reply b").inner_text() == "Status 200"
            assert key in (reply := json.loads(form.locator(".reply pre").inner_text()))
            assert is_on_screen(form.locator(".reply p"))
        assert reply["labels"] == capstext.load(folder).labels


def test_a_request_can_be_edited(browser, classifier_folder):
    with visiting(browser, classifier_folder, "docs") as page:
        form = page.get_by_role("form", name="POST /explain")

        def reply_to(body):
            form.get_by_label("Request").fill(body)
            form.get_by_label("Request").press("Control+Enter")
            settled(page)
            return form.locator(".reply").inner_text()

        body = json.dumps({"texts": [text := "it's $(date) <img src=x onerror=alert(1)> soup"]})
        assert text in reply_to(body)
        assert shlex.split(form.locator(".command").text_content())[-1] == body
        assert form.locator("dt").all_inner_texts() == ["texts", "against", "token"]
        refusal = reply_to('{"texts": ["a"], "against": "pets"}')
        assert "Status 422" in refusal and "no label 'pets'" in refusal
        long = reply_to(json.dumps({"texts": ["a " * 1000]}))
        assert "The first 50,000 characters" in long and len(long) < 51_000
        page.stop_server()
        reply_to(body)
        assert "cannot be reached" in form.inner_text() and form.locator(".reply").is_hidden()
