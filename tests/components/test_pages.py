"""A tagger of several columns on the report, and on the server's page."""

import re

import toy_treebank
from browsing import ask, cells, opened, visiting, written

from capstext.inference.model import pipeline_of
from capstext.server.metrics import Metrics


def test_the_report_scores_each_column(browser, folder, model, tmp_path):
    stems = toy_treebank.STEMS[:9] + toy_treebank.NEW_STEMS[:9]
    (data := tmp_path / "test.conllu").write_text(toy_treebank.treebank(12, 1, stems))
    scores = model.evaluate(data)
    parts = scores.per_column, scores.per_column_known, scores.per_column_unseen
    with opened(browser, written([folder], data).as_uri()) as page:
        rows = cells(page.locator(".columns"))
        assert rows == [[name, *(f"{part[name]:.1%}" for part in parts)] for name in parts[0]]
        assert len(rows) == 4


def test_the_page_shows_each_column_of_a_tokens_words(browser, folder):
    with visiting(browser, folder) as page:
        ask(page, "del balassa;")
        names = page.inner_text("#hint").split(": ")[1].split(".")[0].split(", ")
        values = page.locator("#choices button").first.locator("small").all_inner_texts()
        expected = {"lemma": "de", "upos": "ADP", "xpos": "P", "feats": "_"}
        assert dict(zip(names, values, strict=True)) == expected
        assert page.locator(".words").first.inner_text() == "de el balassa;"


def test_metrics_hold_no_word_of_a_request(model):
    metrics, pipeline = Metrics(), pipeline_of(model)
    metrics.count_answers(pipeline.annotate(pipeline.inputs(["el jane01 bala;"])), pipeline.output)
    counted = re.findall(r'labels_total{label="(.*)"}', metrics.page().body.decode())
    assert counted and set(counted) <= set(model.labels)
