"""The server's pages, in a real browser."""

import json
import shlex
from pathlib import Path
from threading import Event

import pytest
from browsing import (
    ask,
    figures,
    has_focus,
    is_on_screen,
    settled,
    shown_figure,
    strengths,
    visiting,
)
from playwright.sync_api import expect

import capstext
from capstext.server import limits
from capstext.server.work import Predicting

SPANS = Path(__file__).parents[1] / "saved" / "format-2" / "spans"


def titles(page):
    return page.locator("#shadings h3").all_inner_texts()


def test_a_label_is_set_against_any_rival(browser, classifier_folder, classifier):
    text = "soup cheese goal <img src=x onerror=alert(1)> שלום 😀"
    with visiting(browser, classifier_folder) as page:
        expect(page.locator("h1")).to_have_text(f"{classifier_folder.name} classifier, 3 labels")
        assert classifier_folder.name in page.title() and page.is_hidden("#effort")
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
        assert (
            page.locator(".key")
            .last.inner_text()
            .startswith(f"Blue speaks for food, and orange for {name}.")
        )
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
        assert "Choose" not in page.inner_text("#answer")
        assert page.locator("#choices button:enabled").count() == 0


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


def test_a_hung_model_is_given_up_on(browser, classifier_folder, monkeypatch):
    answer, may_answer = Predicting.answer, Event()
    monkeypatch.setattr(Predicting, "answer", lambda *given: may_answer.wait(60) and answer(*given))
    with visiting(browser, classifier_folder) as page:
        page.evaluate("PATIENCE_SECONDS.POST = 0.5")
        ask(page, "rain")
        assert "did not answer within 0.5 seconds" in page.inner_text(".problem")
        may_answer.set()
        page.evaluate("PATIENCE_SECONDS.POST = 60")
        ask(page, "rain")
        assert page.inner_text("#verdict").startswith("weather")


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

        saved = json.loads((multi_label_folder / "model.json").read_text("utf-8"))
        thresholds = zip(saved["labels"], saved["multi_label"]["thresholds"], strict=True)
        for name, threshold in thresholds:
            button = page.get_by_role("button", name=name)
            assert button.locator("small").last.inner_text() == f"threshold {threshold:.1%}"


def test_a_tagged_sentence_is_whole_and_its_words_keep_the_focus(browser, tagger_folder):
    with visiting(browser, tagger_folder) as page:
        ask(page, "they walk the dog " * 5)
        words = page.locator("#choices button")
        assert words.count() == 20 and page.is_hidden("#word-pager") and page.is_hidden("#pager")
        assert all(map(is_on_screen, (page.locator("#verdict"), words.first, words.last)))
        assert page.eval_on_selector("#choices", "box => box.scrollHeight <= box.clientHeight")
        page.keyboard.press("Tab")
        page.keyboard.press("Tab")
        for key, place, title in ("Home", 0, "“they” is PRON"), ("End", 19, "“dog” is NOUN"):
            page.keyboard.press(key)
            page.keyboard.press("Space")
            settled(page)
            assert titles(page)[0].startswith(title)
            assert has_focus(words.nth(place)) and is_on_screen(words.nth(place))
            assert is_on_screen(page.locator(".words").first)
        page.keyboard.press("Tab")
        assert has_focus(page.get_by_label("Show each word’s figure"))


def test_any_word_of_a_long_tagged_text_is_explained(browser, tagger_folder, tagger, monkeypatch):
    text = "they walk the dog " * 150
    with visiting(browser, tagger_folder) as page:
        ask(page, text)
        assert page.inner_text("#word-pager output") == "Words 1 to 40 of 600"
        page.get_by_role("button", name="Later words").click()
        page.locator("#choices button").nth(1).click()
        settled(page)
        assert titles(page)[0].startswith("“walk” is VERB")
        (expected,) = tagger.explain([text], token=41)
        shown = page.locator(".words .target").first.get_attribute("data-figure")
        assert shown == f"{expected.words[41].contribution:+.3f}"

        monkeypatch.setattr(limits, "MAX_EXPLAINED_CHARACTERS", 100)
        ask(page, text)
        assert "Choose" not in page.inner_text("#answer") and page.is_hidden("#explanation")
        assert page.locator("#choices button:disabled").count() == 40


def test_tiny_figures_stay_pale(chromium, tagger_folder):
    with visiting(chromium, tagger_folder) as page:
        ask(page, "they see the dog .")
        largest = {}
        for word in page.locator("#choices button").all():
            word.click()
            settled(page)
            for line in page.locator(".words").all():
                largest[max(map(abs, figures(line).values()))] = max(strengths(line))
        assert largest[max(largest)] == 1
        assert min(largest) < 0.02 and largest[min(largest)] < 0.2


def test_spans_are_listed(browser):
    with visiting(browser, SPANS) as page:
        ask(page, "they see the dog the river .")
        assert page.inner_text("#verdict") == "2 spans"
        assert page.locator("#spans b").all_inner_texts() == ["the dog", "the river"]


@pytest.mark.parametrize(
    ("folder", "fields"),
    [
        ("classifier_folder", "texts top_k min_confidence max_novelty texts against"),
        ("tagger_folder", "texts min_confidence texts against token"),
    ],
    ids=["classifier", "tagger"],
)
def test_every_route_can_be_tried(browser, folder, fields, request):
    folder = request.getfixturevalue(folder)
    with visiting(browser, folder, "docs") as page:
        routes = ["POST /predict", "POST /explain", "GET /health", "GET /metrics"]
        expect(page.locator("h2")).to_have_text(routes)
        replies = []
        for route in routes:
            form = page.get_by_role("form", name=route)
            form.get_by_role("button", name="Send").click()
            settled(page)
            assert form.locator(".reply b").inner_text() == "Status 200"
            replies.append(form.locator(".reply pre").inner_text())
            assert is_on_screen(form.locator(".reply p"))
        predicted, explained, health = map(json.loads, replies[:3])
        assert "predictions" in predicted and "explanations" in explained
        assert health["labels"] == capstext.load(folder).labels
        assert "capstext_inputs_total 1.0" in replies[3]
        assert page.locator("dt").all_inner_texts() == fields.split()
        assert page.inner_text("h1").startswith(folder.name)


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
        for button, source in ("Copy as curl", ".command"), ("Copy the reply", ".reply pre"):
            form.get_by_role("button", name=button).click()
            elsewhere = page.get_by_role("form", name="POST /predict").get_by_label("Request")
            elsewhere.clear()
            elsewhere.press("Control+v")
            expect(elsewhere).to_have_value(form.locator(source).text_content())
        assert "line 2, column 16" in reply_to('{\n  "texts": ["a"}')
        refusal = reply_to('{"texts": ["a"], "against": "pets"}')
        assert "Status 422" in refusal and "no label 'pets'" in refusal
        long = reply_to(json.dumps({"texts": ["a " * 1000]}))
        assert "The first 50,000 characters" in long and len(long) < 51_000
        page.stop_server()
        reply_to(body)
        assert "cannot be reached" in form.inner_text() and form.locator(".reply").is_hidden()
