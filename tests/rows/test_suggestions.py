"""`suggest` for rows, numbers and several targets, and `train` on the sheets that it writes."""

import csv

import commands
import pytest
import toy_rows

import capstext
from capstext.data.read_options import read_options
from capstext.formats.labelled import read_corpus
from capstext.formats.targets import read_targets

TARGETS = ["area", "topic", "priority", "rating"]


def options(**given):
    unset = dict.fromkeys(["task", "text_column", "label_column", "tag_column", "sheet"])
    return read_options(encoding=None, **unset | given)


def suggested(model, pool, folder):
    """Return the sheet's rows, each beside the pool's row that it is about."""
    model.save(folder / "model")
    toy_rows.write(folder / "pool.csv", pool)
    arguments = "suggest", folder / "model", folder / "pool.csv", "--count", 12
    assert len(commands.run(*arguments, "--format", "table").splitlines()) == 13
    commands.run(*arguments, "--out", folder / "sheet.csv")
    with (folder / "sheet.csv").open(newline="", encoding="utf-8") as file:
        return [(line, pool[int(line["row"]) - 2]) for line in csv.DictReader(file)]


def test_a_sheet_comes_back_with_its_fields_and_features(fields_model, tmp_path):
    pool = [row | {"body": f"={row['body']}"} for row in toy_rows.tickets(60, seed=1)]
    pool[0]["subject"] = ""
    pairs = suggested(fields_model, pool, tmp_path)
    header = ["row", "subject", "body", "tier", "suggested", "confidence", "label"]
    assert list(pairs[0][0]) == header
    filled = [line | {"label": row["priority"]} for line, row in pairs]
    sheet = toy_rows.write(tmp_path / "sheet.csv", filled)

    renamed = {"subject": "title", "tier": "plan"}
    for names in {}, renamed:
        own = [{names.get(key, key): row[key] for key in row} for row in toy_rows.tickets(30)]
        asked = options(label_column="priority", feature_column=names.get("tier", "tier"))
        corpus = read_corpus([toy_rows.write(tmp_path / "own.csv", own), sheet], options=asked)
        assert [(text.fields, text.features) for text in corpus.inputs[30:]] == [
            ((row["subject"], row["body"]), (row["tier"],)) for _, row in pairs
        ]
        assert corpus.answers[30:] == [row["priority"] for _, row in pairs]


def test_each_target_has_a_column_which_may_stay_blank(targets_model, tmp_path):
    pairs = suggested(targets_model, toy_rows.tickets(60, seed=1), tmp_path)
    line, row = pairs[0]
    assert list(line)[-4:] == TARGETS and not any(line[name] for name in TARGETS)
    (expected,) = targets_model.annotate([row])
    assert line["suggested_topic"] == expected.topic.label
    assert float(line["rating_low"]) == pytest.approx(expected.rating.low, abs=1e-3)

    filled = [line | {"topic": row["topic"], "rating": 3} for line, row in pairs]
    filled[0]["topic"] = ""
    files = [toy_rows.write(tmp_path / "own.csv", toy_rows.tickets(30))]
    files.append(toy_rows.write(tmp_path / "sheet.csv", filled))
    corpora = read_targets(files, None, options(label_column=TARGETS, feature_column="tier"), {})
    assert [len(corpora[name]) for name in TARGETS] == [30, 41, 30, 42]
    assert corpora["rating"].answers[-1] == 3.0
    assert corpora["topic"].inputs[-1].features == (pairs[-1][1]["tier"],)
    alone = read_corpus(files, options=options(label_column="topic", text_column="body"))
    assert alone.inputs[-1] == pairs[-1][1]["body"] and len(alone) == 41


def test_a_sheet_of_one_target_is_refused_for_several(fields_model, tmp_path):
    pairs = suggested(fields_model, toy_rows.tickets(60, seed=1), tmp_path)
    sheet = toy_rows.write(tmp_path / "sheet.csv", [line | {"label": "low"} for line, _ in pairs])
    own = toy_rows.write(tmp_path / "own.csv", toy_rows.tickets(30))
    with pytest.raises(capstext.CapstextError, match="several targets"):
        read_targets([own, sheet], None, options(label_column=["topic", "priority"]), {})


def test_a_model_of_numbers_spreads_its_choice_and_gives_intervals(number_model, tmp_path):
    new = toy_rows.tickets(100, seed=1)
    variants = [new[0] | {"body": f"{new[0]['body']} {n}"} for n in range(100)]
    pairs = suggested(number_model, [*variants, *new], tmp_path)
    assert list(pairs[0][0]) == ["row", "text", "suggested", "low", "high", "label"]
    assert sum(row in variants for _, row in pairs) <= 4  # though they are half of the pool
    assert len({round(float(line["suggested"])) for line, _ in pairs}) >= 3

    sheet = toy_rows.write(tmp_path / "sheet.csv", [line | {"label": "2,5"} for line, _ in pairs])
    own = toy_rows.write(tmp_path / "own.csv", toy_rows.tickets(30))
    corpus = read_corpus([own, sheet], options=options(text_column="body", label_column="rating"))
    assert corpus.answers[30:] == [2.5] * 12


def test_only_what_is_left_after_cleaning_is_judged(email_model):
    texts, _ = toy_rows.emails(80, seed=1)
    quoting_more = [f"{text}\n> quantum flux {number}" for number, text in enumerate(texts)]
    chosen = [each.index for each in email_model.suggest(texts, 10)]
    assert [each.index for each in email_model.suggest(quoting_more, 10)] == chosen
    assert [each.index for each in email_model.suggest([*texts, *quoting_more], 10)] == chosen
