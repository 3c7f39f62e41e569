"""`embed`, `themes`, `augment` and studies, for rows, numbers and several targets."""

import commands
import numpy as np
import pytest
import toy
import toy_rows

import capstext
from capstext.inference.model import pipeline_of
from capstext.study.parts import read_own
from capstext.study.spec import DataEntry
from capstext.training.rows.rule import choose_rule, rule_for


def test_a_vector_is_of_every_field_and_every_network(targets_model):
    (row,) = toy_rows.tickets(1, seed=1)
    rows = [row, row | {"tier": "gold"}, row | {"subject": "storm"}, row | {"body": "storm"}]
    vectors = targets_model.embed(rows)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert [np.allclose(vectors[0], other) for other in vectors[1:]] == [True, False, False]
    targets = pipeline_of(targets_model).bundle.targets
    own = [capstext.Model(model).embed(rows) for rule, model in targets if not rule.link]
    np.testing.assert_allclose(vectors * 2**0.5, np.hstack(own), atol=1e-5)


def test_themes_are_of_the_cleaned_text(email_model):
    texts, _ = toy_rows.emails(60, seed=1)
    quoting = [f"{text}\n> {'quantum flux capacitor ' * 9}" for text in texts[:20]]
    new = [f"zebra giraffe okapi {filler}" for filler in toy.FILLERS[:8]]
    themes = capstext.themes([*quoting, *texts[20:], *new], email_model)
    assert set(range(60, 68)) <= {index for theme in themes for index in theme.indices}
    assert "quantum" not in " ".join(phrase for theme in themes for phrase in theme.theme)


def test_options_that_cannot_apply_are_refused(tmp_path):
    data = toy_rows.write(tmp_path / "data.csv", toy_rows.tickets(30))
    with pytest.raises(capstext.CapstextError, match="--feature-column"):
        commands.run("themes", data, "--text-column", "body", "--feature-column", "tier")
    with pytest.raises(capstext.CapstextError, match="--label-column once"):
        commands.run("augment", data, "--label-column", "topic", "--label-column", "area")


def test_augmentation_leaves_a_feature_alone(tmp_path):
    data = toy_rows.write(tmp_path / "data.csv", toy_rows.tickets(30))
    words = dict.fromkeys([*toy.FILLERS, *toy_rows.TIERS, *toy_rows.AREAS])
    lines = (f"{word} {n % 3 - 1} {n % 5 - 2} {n % 7 - 3}" for n, word in enumerate(words))
    (vectors := tmp_path / "vectors.txt").write_text("\n".join(lines))
    reading = "--label-column", "priority", "--feature-column", "tier"
    copies, _ = commands.run("augment", data, *reading, "--vectors", vectors).split("Replacements")
    lines = copies.strip().splitlines()[1:]
    assert lines and not any(line.endswith(tuple(toy_rows.TIERS)) for line in lines)


def test_a_study_joins_the_fields_and_refuses_numbers(tmp_path):
    rows = toy_rows.tickets(30)
    toy_rows.write(tmp_path / "data.csv", rows)
    corpus = read_own(DataEntry(train="data.csv", label_column="topic"), tmp_path).train
    assert corpus.inputs[0] == f"{rows[0]['subject']}\n{rows[0]['body']}"
    assert rule_for(corpus, choose_rule([corpus])) is None
    with pytest.raises(capstext.CapstextError, match="numbers"):
        read_own(DataEntry(train="data.csv", label_column="rating"), tmp_path)
    entry = DataEntry(train="data.csv", label_column="rating", task="classify")
    assert not read_own(entry, tmp_path).train.has_numbers


def test_words_are_shuffled_only_after_cleaning(email_model):
    scores = email_model.evaluate(*toy_rows.emails(90, seed=1), shuffle_words=True)
    assert scores.shuffled_accuracy > scores.accuracy - 0.05
