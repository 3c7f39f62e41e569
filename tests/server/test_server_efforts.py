"""A model of several parts in the server, on its pages and in the report."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import several_parts
import toy
from browsing import ask, cells, opened, settled, visiting, written
from commands import run
from fastapi.testclient import TestClient
from playwright.sync_api import expect
from processes import wait_for
from serving import serving

import capstext
from capstext.inference.model import Model, pipeline_of
from capstext.scoring.encoder_session import EncoderSession
from capstext.server.app import create_app
from capstext.server.served import Served

SCORES = {"quick": 0.7, "balanced": 0.8, "best": 0.9}  # held out, as the toy models claim
TEXTS = several_parts.unclear_texts(24)


def saved(model, folder, found=None, **blend_entries):
    bundle = pipeline_of(model).bundle
    facts = {"method": "held-out data", "count": 50, "macro_f1": 0.5}
    facts |= {"calibration_error": 0.1, "majority_baseline": 0.3}
    validations = {effort: facts | {"accuracy": score} for effort, score in SCORES.items()}
    for effort, count in (found or {}).items():
        validations[effort]["new_spans"] = {
            "<b>PER": {"count": 20, "found": count},
            "LOC": {"count": 3, "found": 3},
        }
    entries = bundle.manifest.blend.model_dump() | blend_entries | {"validations": validations}
    blend = bundle.manifest.blend.model_validate(entries)
    Model(bundle.with_manifest(bundle.manifest.changed(blend=blend))).save(folder)
    return folder


@pytest.fixture(scope="module")
def folder(encoders, tmp_path_factory):
    model = several_parts.joined(toy.texts(90), [encoders["plain"]], TEXTS)
    return saved(model, tmp_path_factory.mktemp("parts") / "model")


@pytest.fixture(scope="module")
def model(folder):
    return capstext.load(folder)


def confidences(answers):
    return [answer["confidence"] for answer in answers]


def test_each_request_is_answered_at_its_own_effort(folder, model):
    expected = {each: confidences(model.annotate(TEXTS, effort=each)) for each in SCORES}
    assert len(set(map(tuple, expected.values()))) == 3
    with serving(folder, "--effort", "quick") as client:
        health = client.get("/health").json()
        assert health["effort"] == "quick"
        assert health["efforts"] == {each: {"score": score} for each, score in SCORES.items()}

        def check(number):
            effort = [None, *SCORES][number % 4]
            route = ["predict", "explain"][number // 4 % 2]
            reply = client.post(route, json={"texts": TEXTS, "effort": effort})
            (answers,) = reply.raise_for_status().json().values()
            assert confidences(answers) == pytest.approx(expected[effort or "quick"], abs=1e-3)

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(check, range(32)))
        too_long = {"texts": ["a " * 60_000], "effort": "best"}
        assert client.post("explain", json=too_long).status_code == 413


@pytest.mark.parametrize("route", ["predict", "explain"])
def test_a_busy_encoder_holds_up_no_quick_request(folder, route, monkeypatch):
    served, states = Served.open(folder, 1, "balanced"), EncoderSession.states
    has_started, may_end = Event(), Event()

    def held(*given):
        has_started.set()
        assert may_end.wait(30)
        return states(*given)

    monkeypatch.setattr(EncoderSession, "states", held)
    with TestClient(create_app(served, 8)) as client, ThreadPoolExecutor(1) as pool:
        slow = pool.submit(client.post, route, json={"texts": ["soup"], "effort": "best"})
        assert has_started.wait(30)
        assert client.post(route, json={"texts": ["soup"], "effort": "quick"}).is_success
        assert not slow.done()
        may_end.set()
        assert slow.result().is_success


def test_a_quick_server_reads_no_encoder_and_a_reload_keeps_its_effort(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    for file in copy.glob("part*"):
        file.write_bytes(b"")
    served = Served.open(copy, 1, "quick")
    before = served.model
    served.reload()
    wait_for(lambda: served.model is not before)
    with TestClient(create_app(served, 8)) as client:
        assert client.post("predict", json={"texts": ["soup"]}).is_success
        refused = client.post("predict", json={"texts": ["soup"], "effort": "best"})
        assert refused.status_code == 422 and "damaged" in refused.json()["detail"]


def test_the_page_answers_and_explains_at_the_chosen_effort(chromium, folder, model):
    text = "we saw soup and rain"
    with visiting(chromium, folder, effort="best") as page:
        chooser = page.get_by_label("Effort")
        expect(chooser).to_have_value("best")
        assert chooser.locator("option").first.inner_text() == "quick (70.0% held out)"
        assert page.inner_text("#new-entities") == ""
        ask(page, text)
        for effort in "best", "quick":
            chooser.select_option(effort)
            settled(page)
            (found,) = model.explain([text], effort=effort)
            assert page.inner_text("#verdict") == f"{found.label} ({found.confidence:.1%})"
            figure = page.locator(".words mark").nth(2).get_attribute("data-figure")
            assert figure == f"{found.words[2].contribution:+.3f}"


def test_the_docs_list_the_efforts(chromium, folder):
    with visiting(chromium, folder, "docs", effort="best") as page:
        described = page.locator("dt:text-is('effort') + dd")
        expect(described).to_have_count(2)
        assert 'default is best. Optional: "quick" or "balanced"' in described.first.inner_text()


def test_the_page_shows_each_efforts_own_thresholds(chromium, encoders, tmp_path):
    model = several_parts.joined(toy.mixed_texts(60), [encoders["plain"]], TEXTS)
    folder = saved(model, tmp_path / "model", thresholds=[0.123] * 3)
    with visiting(chromium, folder) as page:
        ask(page, "soup")
        assert page.inner_text("#choices").count("threshold 12.3%") == 3
        page.get_by_label("Effort").select_option("quick")
        settled(page)
        assert "threshold 12.3%" not in page.inner_text("#choices")


@pytest.mark.parametrize("effort", ["quick", "best"])
def test_the_report_is_of_one_effort(chromium, folder, model, effort, tmp_path):
    data = toy.write_csv(tmp_path / "data.csv", TEXTS, model.predict(TEXTS, effort="quick"))
    run("report", folder, "--data", data, "--out", tmp_path / "report.html", "--effort", effort)
    accuracy = model.evaluate(data, effort=effort).accuracy
    assert (accuracy == 1) == (effort == "quick")
    with opened(chromium, (tmp_path / "report.html").as_uri()) as page:
        assert page.locator(".headline dd").first.inner_text() == f"{accuracy:.1%}"
        assert f"auto capsule classifier, 3 labels, at the effort {effort}" in page.inner_text("h2")
        assert cells(page.locator(".efforts")) == [[a, f"{b:.1%}"] for a, b in SCORES.items()]
        assert page.inner_text("#m1-inside") == "Inside the quick network"
        assert page.locator(".heat").count() > 0


def test_an_entity_model_of_several_parts_is_reported_and_explained(chromium, encoders, tmp_path):
    sentences, tags = several_parts.entities(12, seed=3)
    model = several_parts.joined(several_parts.entities(60), [encoders["roberta"]], sentences)
    folder = saved(model, tmp_path / "model", found={"quick": 0, "balanced": 15, "best": 18})
    data = toy.write_columns(tmp_path / "data.conll", sentences, tags)
    with opened(chromium, written([folder], data).as_uri()) as page:
        recall = cells(page.locator(".thresholds"))[0][3]
        assert recall == f"{model.evaluate(data).span_recall:.1%}"
    with visiting(chromium, folder) as page:
        lines = page.locator("#new-entities div")
        expect(lines.first).to_contain_text("<b>PER: quick 0.0%, balanced 75.0%, best 90.0%")
        expect(lines.nth(1)).to_contain_text("Too few")
        ask(page, "they see the Zorblax . " * 100)
        assert page.inner_text(".problem") == "" and page.is_visible("#explanation")
