"""`themes`, and how `suggest` brings in what no label covers."""

import csv
import json
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import toy
from commands import run

import capstext
from capstext import CapstextError
from capstext.components.anchors import Anchors
from capstext.inference.coverage import coverage_of
from capstext.labelling.themes import pile
from capstext.labelling.themes.clustering import UNGROUPED, reduced, uncovered_groups
from capstext.labelling.themes.phrases import KeyPhrases
from capstext.scoring.text_vectors import unit_rows

TEXTS, TRUTH = toy.topical_texts(150)
# A fifth of it is about the weather, which these models have no label for.
POOL, POOL_TRUTH = toy.topical_texts(240, seed=1)
del POOL[2::6], POOL_TRUTH[2::6]


@pytest.fixture(scope="module")
def encoder(encoders):
    return encoders["plain"]


def labels_in(theme, truth=TRUTH):
    return Counter(truth[index] for index in theme["indices"])


def test_themes_are_found_without_being_told_how_many(encoder):
    found = capstext.themes(["", *TEXTS, TEXTS[0]], encoder=encoder)
    truth = [None, *TRUTH, TRUTH[0]]
    assert len(found) == 3 and sum(theme.count for theme in found) == 151
    assert [theme.count for theme in found] == sorted((t.count for t in found), reverse=True)
    for theme in found:
        ((label, count),) = labels_in(theme, truth).most_common(1)
        assert count >= 0.9 * theme.count and not theme.sampled
        assert set(theme.theme[0].split()) & set(toy.CUES[label])
        assert {truth[1 + TEXTS.index(text)] for text in theme.examples} == {label}
        assert theme.rows == [index + 1 for index in theme.indices]


def test_a_frame_and_a_count(encoder):
    frame = pd.DataFrame({"text": ["no"] * 150, "why": TEXTS})
    assert len(capstext.themes(frame, count=5, encoder=encoder, text_column="why")) == 5


@pytest.mark.parametrize("texts", [["rain"], ["rain"] * 30, ["rain", "RAIN", "Rain "] * 9, ["?"]])
def test_a_pile_of_one_text_is_one_theme(encoder, texts):
    assert [theme.count for theme in capstext.themes(texts, encoder=encoder)] == [len(texts)]


def test_the_named_sheet_serves_as_descriptions(encoder, tmp_path):
    survey = toy.write_csv(tmp_path / "s.csv", range(150), TEXTS, ("id", "answer"))
    run("themes", survey, "--encoder", encoder, "--out", sheet := tmp_path / "themes.csv")
    rows = list(csv.DictReader(sheet.open(newline="")))
    # The names say nothing, so the phrases and examples must.
    codes = {"food": "A", "sport": "B", "weather": "C"}
    for row in rows:
        row["label"] = codes[TRUTH[TEXTS.index(row["examples"].splitlines()[0])]]
    pd.DataFrame(rows).to_csv(sheet, index=False)
    model = capstext.train(survey, descriptions=sheet, set={"encoder": encoder, "epochs": 2})
    assert model.evaluate(TEXTS, [codes[label] for label in TRUTH]).accuracy >= 0.9


def test_a_large_pile_is_sampled_and_the_output_says_so(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(pile, "_MAX_TEXTS", 60)
    survey = toy.write_csv(tmp_path / "s.csv", range(150), TEXTS, ("id", "answer"))
    lines = run("themes", survey, "--encoder", encoder).splitlines()
    found = list(map(json.loads, lines))
    assert sum(theme["count"] for theme in found) == 60 and found[0]["sampled"]
    assert max(row for theme in found for row in theme["rows"]) > 120
    # The header is the file's first row.
    assert found[0]["examples"][0] in [TEXTS[row - 2] for row in found[0]["rows"]]
    assert "60 of the 150" in run("themes", survey, "--encoder", encoder, "--format", "table")


def test_a_terminal_and_a_spreadsheet_get_text(encoder, make):
    path = make("a.txt", "=rain \x1b[2J cloud\n")
    assert "\x1b" not in run("themes", path, "--encoder", encoder, "--format", "table")
    assert "'=rain" in run("themes", path, "--encoder", encoder, "--format", "csv")


@pytest.fixture(scope="module", params=["fast", "few-shot", "descriptions"])
def lacking_weather(request, encoder):
    if request.param == "descriptions":  # its pile has the weather too
        described = {label: " ".join(toy.CUES[label]) for label in ("food", "sport")}
        return capstext.train(POOL, descriptions=described, set={"encoder": encoder, "epochs": 2})
    rows = [row for row in zip(TEXTS, TRUTH, strict=True) if row[1] != "weather"]
    settings = {"preset": "few-shot", "encoder": encoder, "epochs": 4}
    if request.param == "fast":
        settings = toy.QUICK | {"vectors": "none"}
    return capstext.train(*map(list, zip(*rows, strict=True)), set=settings | {"holdout": 0})


def test_with_a_model_only_what_no_label_covers_is_listed(lacking_weather):
    listed = sum(
        (labels_in(t, POOL_TRUTH) for t in capstext.themes(POOL, lacking_weather)), Counter()
    )
    assert listed["weather"] >= 30 and listed["weather"] >= 0.8 * listed.total()


def test_suggest_gives_a_missing_theme_its_share(lacking_weather):
    chosen = [POOL_TRUTH[each.index] for each in lacking_weather.suggest(POOL, 20)]
    assert len(chosen) == 20 and 3 <= chosen.count("weather") <= 16
    assert "weather" in chosen[:7]


def test_the_command_lists_next_to_nothing_where_the_labels_cover_every_text(
    lacking_weather, make, tmp_path
):
    lacking_weather.save(tmp_path / "model")
    covered = [text for text, label in zip(POOL, POOL_TRUTH, strict=True) if label != "weather"]
    printed = run("themes", make("a.txt", "\n".join(covered)), "--model", tmp_path / "model")
    assert sum(json.loads(line)["count"] for line in printed.splitlines()) <= 0.05 * len(covered)


def test_a_label_covers_its_own_texts_however_far_they_are_from_its_description():
    draw = np.random.default_rng(0)
    topics = np.eye(60, dtype=np.float32)
    truth = np.arange(5).repeat(40)
    vectors = unit_rows(topics[truth] + draw.normal(0, 0.1, (200, 60)).astype(np.float32))
    described = unit_rows(topics[:4] - topics[:5].mean(0))  # nothing describes the fifth topic
    described[3] = 0.4 * described[3] + 0.9 * topics[59]
    anchors = Anchors(described, vectors.mean(0), [60])
    model = SimpleNamespace(components={"anchors": anchors})
    evidence = coverage_of(model, vectors, np.zeros(200, np.float32)).evidence()
    assert set(truth[uncovered_groups(reduced(vectors), evidence) != UNGROUPED]) == {4}


def test_mistakes_are_named(encoder, tagger, classifier):
    for texts, options, named in [
        (["", " "], {"encoder": encoder}, "no text"),
        (TEXTS, {"count": 0}, "count"),
        (TEXTS, {"model": tagger}, "classifier"),
        (TEXTS, {"model": classifier, "encoder": encoder}, "encoder"),
        (TEXTS, {"encoder": "./nowhere"}, "nowhere"),
    ]:
        with pytest.raises(CapstextError, match=named) as raised:
            capstext.themes(texts, **options)
        assert "--" not in str(raised.value)


def test_stock_sentences_leave_letters_but_not_short_answers():
    letters = [f"Hello,\nI hope you are well. {text}.\nKind regards" for text in TEXTS[:20]]
    assert pile.without_stock_sentences(letters) == [f"{text}." for text in TEXTS[:20]]
    answers = [f"It came late. Order {n}" for n in range(20)]
    assert pile.without_stock_sentences(answers) == answers


def test_key_phrases_set_a_group_apart_in_any_script():
    texts = ["my credit card is lost today", "the credit card broke today", "sunny today"]
    texts += ["信用卡丢了", "我的信用卡", "今天下雨"]
    phrases = KeyPhrases(texts)
    assert phrases.of([0, 1])[0] == "credit card" and phrases.of([3, 4]) == ["信用卡"]
