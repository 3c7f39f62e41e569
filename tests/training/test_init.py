"""Training that continues from a saved model."""

import commands
import numpy as np
import pytest
import toy

import capstext
from capstext import CapstextError


def with_pets(count):
    texts, labels = toy.texts(count, seed=4)
    pets = [text.replace(cue, "puppy") for text in texts for cue in toy.CUES["food"] if cue in text]
    return texts + pets, [label.title() for label in labels] + ["animals"] * len(pets)


@pytest.mark.parametrize("settings", [{}, {"arch": "cnn"}, {"preset": "paper", "patience": 0}])
def test_a_new_label_joins_the_old_ones(settings):
    first = capstext.train(*toy.texts(150), vectors="none", set=toy.QUICK | settings)
    model = capstext.train(*with_pets(90), init=first, set={"epochs": 8})
    assert model.labels == [*first.labels, "animals"]
    assert model.predict(["we saw a puppy today", "there was rain today"]) == ["animals", "weather"]


def test_what_the_new_data_lacks_is_kept(classifier, classifier_folder):
    rows = [("bread today", "food"), ("a goal", "sport"), ("the rain", "weather")] * 2
    options = {"set": {"epochs": 2, "holdout": 0}}
    model = capstext.train(*zip(*rows, strict=True), init=classifier_folder, **options)
    scratch = capstext.train(*zip(*rows, strict=True), vectors="none", **options)
    probes = toy.texts(90, seed=1)
    assert model.evaluate(*probes).accuracy >= 0.95 > 0.7 > scratch.evaluate(*probes).accuracy
    old, new = (next(m._pipeline.scorer.score(["cheese soup"])).votes for m in (classifier, model))
    np.testing.assert_allclose(new, old, atol=0.2)


def test_a_tagger_learns_a_new_tag_in_place(tagger, tmp_path):
    sentences, tags = toy.sentences(40, seed=2)
    data = [["oh", *words] for words in sentences], [["INTJ", *row] for row in tags]
    tagger.save(tmp_path / "m")
    toy.write_columns(tmp_path / "data.txt", *data)
    commands.run("train", tmp_path / "data.txt", "--init", tmp_path / "m", "--out", tmp_path / "m")
    assert capstext.load(tmp_path / "m").predict(["oh they walk"]) == [["INTJ", "PRON", "VERB"]]


def test_a_multi_label_model_takes_single_labels_too(multi_label_folder):
    model = capstext.train(*with_pets(60), init=multi_label_folder, set={"epochs": 4})
    assert model.predict(["the puppy was there"]) == [["animals"]]


def test_labels_fade_only_if_asked_and_known_texts_are_warned_of(classifier, caplog):
    texts, labels = (column[::3] for column in toy.texts(150))
    with pytest.raises(CapstextError, match="no example of sport, weather"):
        capstext.train(texts, labels, init=classifier, set={"epochs": 1})
    faded = capstext.train(texts, labels, init=classifier, set={"epochs": 1, "fade_labels": True})
    with pytest.raises(CapstextError, match="no example of sport, weather"):
        capstext.train(texts, labels, init=faded, set={"epochs": 1})
    assert "The init model learned from 10 of the 10 scored texts" in caplog.text


@pytest.mark.parametrize("options", [{"arch": "cnn"}, {"set": {"width": 8}}, {"vectors": "x.vec"}])
def test_the_shape_cannot_change(classifier, options):
    with pytest.raises(CapstextError, match=r"^init keeps the saved model's"):
        capstext.train(*toy.texts(30), init=classifier, **options)


def test_the_first_runs_options_may_be_repeated_and_few_rows_keep_the_calibration(classifier):
    model = capstext.train(*toy.texts(30, seed=8), init=classifier, vectors="none", set=toy.QUICK)
    assert model._pipeline.manifest.calibration == classifier._pipeline.manifest.calibration


def test_tags_stay_in_their_columns(tmp_path):
    line = "1\tdog\t_\tNOUN\tNn\t_\t_\t_\t_\t_\n2\tran\t_\tVERB\tVb\t_\t_\t_\t_\t_\n\n"
    (data := tmp_path / "data.conllu").write_text(line * 5)
    for columns, tags in (("xpos",), ["Nn", "Vb"]), (("upos", "xpos"), ["NOUN Nn", "VERB Vb"]):
        first = capstext.train(data, tag_column=columns, set={"epochs": 1})
        found = capstext.train(
            [["cat", "sat"]], [tags], init=first, set={"epochs": 1}
        )._pipeline.manifest.columns
        assert (found.tag_column, *found.more_tag_columns) == columns
    with pytest.raises(CapstextError, match="join upos, xpos"):
        capstext.train([["cat", "sat"]], [["NOUN", "VERB"]], init=first)


def test_an_entity_type_must_be_shown_but_not_each_of_its_tags():
    words = [["New", "York", "likes", "Ann"]] * 8
    first = capstext.train(words, [["B-LOC", "I-LOC", "O", "B-PER"]] * 8, set=toy.QUICK)
    with pytest.raises(CapstextError, match="no example of PER"):
        capstext.train(words, [["B-LOC", "I-LOC", "O", "O"]] * 8, init=first)
    assert capstext.train(words, [["O", "B-LOC", "O", "B-PER"]] * 8, init=first).task == "tag"


def test_the_span_scheme_follows_the_new_data():
    words = [["New", "York", "is", "big"]] * 8
    first = capstext.train(words, [["B-X", "I-X", "O", "O"]] * 8, set=toy.QUICK)
    tags = ["B-X", "E-X", "O", "S-X"]
    assert capstext.train(words, [tags] * 8, init=first).predict(words[:1]) == [tags]


def test_a_model_that_the_run_needs_is_not_replaced(classifier_folder):
    for options in {"teacher": classifier_folder}, {"init": classifier_folder, "time_limit": 5}:
        with pytest.raises(CapstextError, match="would replace"):
            capstext.train(*toy.texts(30), out=classifier_folder, **options)


def test_a_student_continues_a_classifier_that_has_only_vectors(classifier, tmp_path):
    vectors = toy.write_vectors(tmp_path / "vectors.txt")
    first = capstext.train(*toy.texts(90), vectors=vectors, set=toy.QUICK | {"refit": False})
    settings = {"epochs": 1, "teacher_copies": 1}
    model = capstext.train(*toy.texts(90, seed=2), init=first, teacher=classifier, set=settings)
    assert "spellings" not in model._pipeline.bundle.network.vocabulary
    assert model.predict(["we saw soup", "a goal today"]) == ["food", "sport"]
