"""Wherever an entity model's efforts are compared, they are compared on new entities too."""

import json
import random
import re

import pytest
import toy
from commands import run

import capstext
from capstext.inference.model import pipeline_of
from capstext.inference.scores import training_summary

EFFORTS = "quick", "balanced", "best"
NEW_PLACES = 3


def write(path, count, new_places, seed):
    """Every person has a name of their own, and most places are those of every other file."""
    draw, sentences, tags = random.Random(seed), [], []
    for number in range(count):
        person, place = ("".join(draw.choices("aeioukmnrst", k=7)) for _ in range(2))
        place = place if number < new_places else draw.choice(toy.NOUNS)
        words = [("we", "O"), ("saw", "O"), ("mr", "B-PERSON"), (person, "I-PERSON")]
        if number % 2:  # with no title to go by
            words = [(draw.choice(toy.FILLERS), "O"), (person, "B-PERSON")]
        words += [("about", "O"), (place, "B-PLACE"), ("today", "O")]
        sentences.append([word for word, _ in words])
        tags.append([tag for _, tag in words])
    return toy.write_columns(path, sentences, tags)


@pytest.fixture(scope="module")
def training(encoders, tmp_path_factory):
    folder = tmp_path_factory.mktemp("new_entities")
    data, dev = write(folder / "a.conll", 30, 0, 0), write(folder / "b.conll", 16, NEW_PLACES, 1)
    return data, dev, {"encoder": encoders["plain"], "vectors": "none", "epochs": 3}


def test_the_table_and_the_report_give_each_efforts_recall_or_say_too_few(training, tmp_path):
    data, dev, settings = training
    printed = run("train", data, "--dev", dev, "--out", tmp_path / "m", *toy.set_flags(settings))
    scores = (capstext.load(tmp_path / "m", effort=each).evaluate(dev) for each in EFFORTS)
    recalls = [f"{each.per_span_label['PERSON'].recall:.1%}" for each in scores]
    (row,) = (line for line in printed.splitlines() if "PERSON" in line)
    assert "16" in row and row.split()[-3:] == recalls
    assert printed.count("too few") == 3 and not re.search("PLACE.*%", printed)
    assert "PLACE" in printed

    run("report", tmp_path / "m", "--data", dev, "--out", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    table = re.search('<table class="efforts">.*?</table>', page, re.DOTALL)[0]
    cells = re.findall("<td>(.*?)</td>", table)
    assert cells[1::3] == recalls and cells[2::3] == ["too few"] * 3


def test_json_and_python_count_only_the_entities_with_an_unseen_word(training, tmp_path):
    data, dev, settings = training
    flags = "--dev", dev, "--out", tmp_path / "m", *toy.set_flags(settings), "--json"
    for effort, figures in json.loads(run("train", data, *flags))["efforts"].items():
        counts = {kind: each["count"] for kind, each in figures["new_spans"].items()}
        assert counts == {"PERSON": 16, "PLACE": NEW_PLACES}
        model = capstext.load(tmp_path / "m", effort=effort)
        assert model.validation["new_spans"] == figures["new_spans"]
    summary = "\n".join(training_summary(pipeline_of(model).bundle))
    assert "16 new PERSON" in summary and "too few" in summary
