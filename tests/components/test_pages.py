"""A tagger of several columns on the report, and on the server's page."""

import re

import pytest
import toy_treebank
from browsing import ask, cells, opened, settled, visiting, written

from capstext.inference.model import pipeline_of
from capstext.server.metrics import Metrics


@pytest.fixture(scope="module")
def faulty_report(folder, tmp_path_factory):
    """Data in which three articles are pronouns and a clitic has another lemma, and its report."""
    text = toy_treebank.treebank(12, 1, toy_treebank.STEMS[:9] + toy_treebank.NEW_STEMS[:9])
    text = text.replace("el\tDET", "el\tPRON", 3).replace("kin\tPART", "<b>too\tPART")
    (data := tmp_path_factory.mktemp("columns") / "test.conllu").write_text(text)
    return data, written([folder], data)


def test_the_report_scores_each_column(chromium, faulty_report, model):
    data, report = faulty_report
    scores = model.evaluate(data)
    parts = scores.per_column, scores.per_column_known, scores.per_column_unseen
    with opened(chromium, report.as_uri()) as page:
        rows = cells(page.locator(".columns"))
        assert rows == [[name, *(f"{part[name]:.1%}" for part in parts)] for name in parts[0]]
        assert len(rows) == 4


def test_the_report_gives_each_columns_confusions(chromium, faulty_report, model):
    data, report = faulty_report
    scores = model.evaluate(data)
    with opened(chromium, report.as_uri()) as page:
        sections = page.locator(".by-column")
        *columns, _ = sections.locator("summary").all_inner_texts()
        assert len(columns) == 3
        for summary in columns:
            name, wrong, count = re.fullmatch(r"(\w+): (\d+) wrong of (\d+)", summary).groups()
            assert 1 - int(wrong) / int(count) == pytest.approx(scores.per_column[name])
        sections.first.locator(".confusion tr", has_text="PRON").last.get_by_role("button").click()
        assert page.inner_text("dialog h2") == "upos: true PRON, predicted DET"
        assert page.locator("dialog .target").all_inner_texts() == ["el"] * 3


def test_the_report_shows_wrong_lemmas(chromium, faulty_report, model):
    data, report = faulty_report
    scores = model.evaluate(data)
    with opened(chromium, report.as_uri()) as page:
        mistakes = page.locator(".lemmas li")
        assert mistakes.first.locator(".target").inner_text() == "kin"
        assert mistakes.first.locator("bdi").all_inner_texts() == ["<b>too", "kin"]
        times = [
            1 if text == "once" else int(text.split()[0])
            for text in mistakes.locator(".times").all_text_contents()
        ]
        assert times[0] == data.read_text().count("<b>too") > 1
        assert 1 - sum(times) / scores.count == pytest.approx(scores.per_column["lemma"])
        row = int(mistakes.first.locator(".place").inner_text().removeprefix("line "))
        assert "<b>too" in data.read_text().splitlines()[row - 1]


def test_the_page_shows_each_column_of_a_tokens_words(chromium, folder):
    with visiting(chromium, folder) as page:
        ask(page, "del balassa;")
        first = page.locator("#choices button").first
        assert first.inner_text().split() == ["de", "ADP"]
        first.click()
        settled(page)
        names, values = (
            page.locator(f"#columns {kind}").all_inner_texts() for kind in ("dt", "dd")
        )
        expected = {"lemma": "de", "upos": "ADP", "xpos": "P", "feats": "_"}
        assert dict(zip(names, values, strict=True)) == expected
        assert page.locator(".words").first.inner_text() == "de el balassa;"


def test_metrics_hold_no_word_of_a_request(model):
    metrics, pipeline = Metrics(), pipeline_of(model)
    metrics.count_answers(pipeline.annotate(pipeline.inputs(["el jane01 bala;"])), pipeline.output)
    counted = re.findall(r'labels_total{label="(.*)"}', metrics.page().body.decode())
    assert counted and set(counted) <= set(model.labels)
