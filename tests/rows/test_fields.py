import json
import pickle

import pandas as pd
import pytest
import toy
import toy_rows

import capstext
from capstext import CapstextError
from capstext.data.corpus import Corpus
from capstext.data.read_options import ReadOptions
from capstext.inference.model import pipeline_of
from capstext.training.rows.features import feature_of
from capstext.training.rows.probe import sample_of

NEW = toy_rows.tickets(100, seed=1)
NEW_PAIRS = toy_rows.pairs(100, seed=1)


def swapped(rows):
    return [row | {"sentence1": row["sentence2"], "sentence2": row["sentence1"]} for row in rows]


@pytest.fixture(scope="module")
def folder(fields_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("fields") / "model"
    fields_model.save(path)
    return path


@pytest.mark.parametrize(
    ("header", "read", "unused"),
    [
        ("subject,body", ["subject", "body"], []),
        ("Title,Description", ["Title", "Description"], []),
        ("sentence_A,sentence_B", ["sentence_A", "sentence_B"], []),
        ("question1,question2", ["question1", "question2"], []),
        ("premise,hypothesis", ["premise", "hypothesis"], []),
        ("Ticket Subject,Ticket Description", ["Ticket Subject", "Ticket Description"], []),
        ("text,comment", ["text"], ["comment"]),
        ("text,clean_text", ["text"], ["clean_text"]),
        ("text,rationale_text", ["text"], ["rationale_text"]),
        ("body,resolution", ["body"], ["resolution"]),
    ],
)
def test_prose_with_usual_names_is_read_and_the_rest_is_named(tmp_path, header, read, unused):
    first, second = header.split(",")
    rows = [
        {first: row["sentence1"], second: row["sentence2"], "label": row["label"]}
        for row in NEW_PAIRS
    ]
    found = capstext.inspect(toy_rows.write(tmp_path / "data.csv", rows))
    assert (found.text_columns, found.unused_text_columns) == (read, unused)


def test_a_file_without_a_header_has_fields_too(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("".join(f"{r['sentence1']},{r['sentence2']},{r['label']}\n" for r in NEW_PAIRS))
    assert capstext.inspect(path).text_columns == ["1", "2"]


def test_a_subject_is_the_label_if_nothing_else_can_be():
    rows = [{"subject": f"all about {row['area']}", "text": row["body"]} for row in NEW]
    assert capstext.inspect(rows).label_columns == ["subject"]


def test_features_are_named_but_never_taken_unasked():
    found = capstext.inspect(NEW, label_column="topic")
    assert found.feature_columns == []
    assert "tier" in found.likely_feature_columns


def test_a_word_counts_by_its_field_and_by_the_features_value(fields_model):
    assert fields_model.evaluate(NEW).accuracy > 0.9


def test_every_way_to_give_a_row_gives_one_answer(fields_model, folder):
    expected = fields_model.predict_proba(NEW)
    cells = [(row["subject"], row["body"], row["tier"]) for row in NEW]
    shouted = [row | {"tier": f" {row['tier'].upper()}"} for row in NEW]
    for given in pd.DataFrame(NEW), cells, pd.DataFrame(cells).to_numpy(), shouted:
        assert fields_model.predict_proba(given) == pytest.approx(expected, abs=1e-5)
    for copy in capstext.load(folder), pickle.loads(pickle.dumps(fields_model)):
        assert copy.predict_proba(NEW[:1]) == pytest.approx(expected[:1], abs=1e-5)


def test_a_missing_cell_is_blank_and_a_bare_text_is_the_longest_field(fields_model):
    body = NEW[0]["body"]
    blank = fields_model.annotate([{"subject": "", "body": body, "tier": ""}])
    assert fields_model.annotate([{"subject": None, "body": body, "tier": None}]) == blank
    assert fields_model.annotate([{"body": body}, NEW[1]])[:1] == blank
    assert fields_model.annotate([body]) == blank


@pytest.mark.parametrize("column", ["subject", "body", "tier"])
def test_a_missing_column_is_named(fields_model, column):
    with pytest.raises(CapstextError, match=f"'{column}', which is missing"):
        fields_model.predict(pd.DataFrame(NEW).drop(columns=column))


def test_explanations_name_the_fields_and_add_up(fields_model):
    rows = [*NEW[:5], NEW[5] | {"subject": "", "tier": ""}]
    explanations = fields_model.explain(rows)
    probabilities = fields_model.predict_proba(rows)
    for row, found, chances in zip(rows, explanations, probabilities, strict=True):
        for column in "subject", "body", "tier":
            assert [w.text for w in found.words if w.field == column] == row[column].split()
        assert all(found.text[word.start : word.end] == word.text for word in found.words)
        assert found.margin_bias + sum(w.contrast for w in found.words) == pytest.approx(
            found.margin
        )
        assert 1 / (1 + 2.718281828**-found.margin) == pytest.approx(chances.max(), abs=1e-3)


def test_a_network_without_exact_terms_is_explained_by_leaving_words_out():
    model = toy_rows.train(toy_rows.tickets(120), label_column="topic", arch="cnn")
    (found,) = model.explain(NEW[:1])
    strongest = max(found.words, key=lambda word: word.contribution)
    assert (found.method, strongest.text, strongest.field) == (
        "occlusion",
        NEW[0]["topic"],
        "subject",
    )


def test_the_commands_take_files_and_single_rows(fields_model, folder, tmp_path):
    path = toy_rows.write(tmp_path / "new.csv", NEW, delimiter=";")
    lines = toy.run("predict", folder, path).stdout.splitlines()
    assert [json.loads(line)["label"] for line in lines] == fields_model.predict(NEW)
    flags = "--field", f"subject={NEW[0]['subject']}", "--field", f"Tier={NEW[0]['tier']}"
    explained = toy.run("explain", folder, "--text", NEW[0]["body"], *flags, "--json")
    assert json.loads(explained.stdout)["confidence"] == pytest.approx(
        json.loads(lines[0])["confidence"], abs=1e-4
    )


def test_a_pair_is_compared_and_a_swap_changes_nothing(pair_model):
    assert pair_model.evaluate(NEW_PAIRS).accuracy > 0.9
    assert pair_model.annotate(swapped(NEW_PAIRS)) == pair_model.annotate(NEW_PAIRS)
    for row, found in zip(swapped(NEW_PAIRS), pair_model.explain(swapped(NEW_PAIRS)), strict=True):
        assert [w.text for w in found.words if w.field == "sentence1"] == row["sentence1"].split()


def test_order_is_learned_where_it_matters_even_from_tuples():
    rows = toy_rows.pairs(160)
    cells = [(row["sentence1"], row["sentence2"]) for row in (*rows, *NEW_PAIRS)]
    model = toy_rows.train(cells[:160], [row["longer"] for row in rows])
    assert model.evaluate(cells[160:], [row["longer"] for row in NEW_PAIRS]).accuracy > 0.9


def test_a_number_is_a_feature_however_it_is_written():
    def rows(count, seed):
        texts = toy.texts(count, seed)[0]
        amounts = [(n * 379 + seed) % 3000 for n in range(count)]
        return [
            {
                "text": text,
                "amount": f"${amount:,}.00",
                "label": "large" if amount > 1500 else "small",
            }
            for text, amount in zip(texts, amounts, strict=True)
        ]

    model = toy_rows.train(rows(120, 0), feature_column="amount")
    assert model.evaluate(rows(60, 1)).accuracy > 0.9
    assert model.predict([{"text": "rain", "amount": 10**9}]) == ["large"]
    with pytest.raises(CapstextError, match=r"'amount'.*'lots'"):
        model.predict([{"text": "rain", "amount": "lots"}])


def test_many_rows_give_the_model_that_few_would(monkeypatch):
    """Past the rows that the blocks are weighed on, another solver takes over."""
    monkeypatch.setattr("capstext.training.rows.ridge.TUNED_ROWS", 80)
    model = toy_rows.train(toy_rows.tickets(240), label_column="priority", feature_column="tier")
    assert model.evaluate(NEW).accuracy > 0.9


def test_a_model_of_fields_goes_on_learning(pair_model):
    continued = capstext.train(toy_rows.pairs(30, seed=2), init=pair_model, set={"epochs": 1})
    assert continued.evaluate(NEW_PAIRS).accuracy > 0.9
    assert continued.annotate(swapped(NEW_PAIRS)) == continued.annotate(NEW_PAIRS)


@pytest.mark.parametrize("label_column", ["queue", ["area", "queue"]])
def test_prose_that_spells_out_the_label_is_no_field(label_column):
    rows = [
        {
            "body": row["body"],
            "queue_description": f"Questions about {row['topic']}",
            "queue": row["topic"],
            "area": row["area"],
        }
        for row in NEW
    ]
    found = capstext.inspect(rows, label_column=label_column)
    assert (found.text_columns, found.unused_text_columns) == (["body"], ["queue_description"])


def test_a_long_label_is_no_field_beside_an_id(tmp_path):
    topics = [f"all about the {thing}" for thing in toy_rows.THINGS[:25]]
    lines = (f"{n},{row['body']},{topics[n % 25]}\n" for n, row in enumerate(NEW))
    (path := tmp_path / "data.csv").write_text("".join(lines))
    found = capstext.inspect(path)
    assert (found.text_columns, found.label_columns) == (["2"], ["3"])


@pytest.mark.parametrize("label_column", ["topic", ["area", "topic"]])
def test_a_label_cannot_be_given_as_a_field(label_column):
    with pytest.raises(CapstextError, match="text_column"):
        capstext.inspect(NEW, text_column=["body", "topic"], label_column=label_column)


def test_pairs_without_a_header_are_predicted_with_spaces_after_the_commas(tmp_path):
    cells = [(row["sentence1"], row["sentence2"]) for row in NEW_PAIRS]
    model = toy_rows.train(cells, [row["label"] for row in NEW_PAIRS], settings={"epochs": 1})
    (path := tmp_path / "new.csv").write_text("".join(f"{a}, {b}\n" for a, b in cells))
    with pipeline_of(model).open_inputs(path, ReadOptions()) as inputs:
        assert [each.text.fields for each in inputs] == cells


@pytest.mark.parametrize(
    "spelling", ["buyer{}@example.com", "45265144518509{:02}", "4526 5144 5185 09{:02}"]
)
def test_a_model_lists_no_address_or_card_of_a_feature(spelling, caplog):
    feature = feature_of("payer", [spelling.format(n % 20) for n in range(60)] + ["n/a"] * 2)
    assert (feature.values, feature.knots) == (("n/a",), ())
    assert "'payer'" in caplog.text


@pytest.mark.parametrize(
    ("name", "first", "is_number"),
    [("Product Code", 500, False), ("area", 990, False), ("created", 1700000000, True)],
)
def test_codes_are_categories_and_not_amounts(name, first, is_number):
    feature = feature_of(name, [f"{first + n % 20:04}" for n in range(60)])
    assert (bool(feature.knots), len(feature.values)) == (is_number, 0 if is_number else 20)


def test_one_huge_text_does_not_fill_the_sample_that_the_rules_are_chosen_on():
    texts, labels = toy.texts(40)
    huge = [f"{n} " + "word " * 110_000 for n in range(4)]
    sample = sample_of(Corpus("classify", [*huge, *texts], [*labels[:4], *labels]))
    assert set(sample.inputs) == set(texts)
