"""A student learns what only its teacher was told."""

import numpy as np
import pytest
import several_parts
import toy

import capstext
from capstext import CapstextError
from capstext.data.corpus import Corpus
from capstext.training.distillation.targets import TeacherTargets
from capstext.training.distillation.variations import variations
from capstext.training.fitting import fit as fitting
from capstext.training.objectives.softmax import usual_calibration

FEW = ["bread today", "a goal", "the rain"] * 4, ["food", "sport", "weather"] * 4
STUDENT = toy.QUICK | {"teacher_copies": 1, "refit": False}


def test_unlabelled_text_teaches_words_that_the_labels_lack(classifier_folder, tmp_path):
    toy.write_csv(tmp_path / "few.csv", *FEW)
    (tmp_path / "more.txt").write_text("\n".join(toy.texts(300, seed=5)[0]))
    options = "--teacher", classifier_folder, "--unlabelled", "more.txt", "--vectors", "none"
    result = toy.run(
        "train", "few.csv", "--out", "m", *options, *toy.set_flags(STUDENT), cwd=tmp_path
    )
    assert "300 unlabelled" in result.stderr
    alone = capstext.train(*FEW, vectors="none", set=toy.QUICK)
    probes = toy.texts(90, seed=1)
    assert capstext.load(tmp_path / "m").evaluate(*probes).accuracy >= 0.95
    assert alone.evaluate(*probes).accuracy < 0.7


def test_variations_teach_words_that_only_the_vectors_hold(classifier, tmp_path):
    vectors = toy.write_vectors(tmp_path / "vectors.txt")
    settings = STUDENT | {"teacher_copies": 60, "epochs": 15}
    model = capstext.train(*FEW, teacher=classifier, vectors=vectors, set=settings)
    assert model.predict(["cheese", "tennis", "cloud"]) == ["food", "sport", "weather"]


def test_a_tagger_learns_from_an_accurate_one(accurate_tagger):
    few, raw = toy.sentences(3), map(" ".join, toy.sentences(100, seed=5)[0])
    model = capstext.train(*few, teacher=accurate_tagger, unlabelled=raw, set=STUDENT)
    assert model.evaluate(*toy.sentences(40, seed=1)).accuracy >= 0.97


def test_multi_label(multi_label_folder):
    options = {"unlabelled": toy.mixed_texts(400, seed=5)[0], "vectors": "none", "set": STUDENT}
    model = capstext.train(*toy.mixed_texts(40), teacher=multi_label_folder, **options)
    assert model.evaluate(*toy.mixed_texts(60, seed=1)).micro_f1 >= 0.9


def test_the_student_is_scored_on_the_teachers_dev_rows_and_never_learns_them(
    accurate_classifier, monkeypatch
):
    fits, fit = [], fitting.fit_network

    def recorded(planned, context, lengths, teacher_targets, deadline):
        fits.append((planned.dev, teacher_targets))
        return fit(planned, context, lengths, teacher_targets, deadline)

    monkeypatch.setattr(fitting, "fit_network", recorded)
    texts, labels = toy.texts(300)
    options = {"vectors": "none", "seed": 7, "set": STUDENT | {"epochs": 1}}
    capstext.train(texts, labels, teacher=accurate_classifier, unlabelled=texts, **options)
    ((dev, lessons),) = fits
    learned = accurate_classifier._pipeline.bundle.network.arrays["text_hashes"]
    unseen = np.setdiff1d(Corpus("classify", texts, labels).hashes(), learned)
    assert set(dev.hashes()) == set(unseen) and len(unseen) == 60
    assert not set(unseen) & {*lessons.origins.flat, *lessons.corpus.hashes()}


@pytest.mark.parametrize("options", [{}, {"folds": 2}, {"dev": toy.texts(150)}], ids=len)
def test_a_student_is_not_scored_on_what_its_teacher_learned(options, classifier, caplog):
    texts, labels = toy.texts(150)
    data = [*texts, "soup for the dog", "a goal by the river"], [*labels, "food", "sport"]
    settings = STUDENT | {"epochs": 1, "teacher_copies": 0}
    model = capstext.train(*data, teacher=classifier, vectors="none", set=settings, **options)
    manifest = model._pipeline.manifest
    assert model.validation is None and "new to the teacher" in caplog.text
    assert manifest.calibration == usual_calibration(manifest.config, 3)


@pytest.mark.parametrize("way", ["folds", "dev"])
def test_of_old_and_new_rows_only_the_new_are_scored(way, classifier):
    texts, labels = toy.texts(150)
    texts += [f"{noun} and {other} like soup" for noun in toy.NOUNS[:3] for other in toy.VERBS]
    labels += ["food"] * 12
    data = (texts, labels) if way == "folds" else toy.texts(150)
    options = {way: 2 if way == "folds" else (texts, labels), "vectors": "none"}
    settings = STUDENT | {"epochs": 1, "teacher_copies": 0}
    model = capstext.train(*data, teacher=classifier, set=settings, **options)
    assert model.validation["count"] == 12


def test_a_saved_model_of_several_parts_teaches_at_the_default_effort(
    encoders, tmp_path, monkeypatch
):
    pool = several_parts.unclear_texts(30)
    teacher = several_parts.joined(toy.texts(45), [encoders["plain"]], pool)
    teacher.save(tmp_path / "teacher")
    lessons, fit = [], fitting.fit_network
    monkeypatch.setattr(fitting, "fit_network", lambda *x: lessons.append(x[3]) or fit(*x))
    settings = STUDENT | {"epochs": 1, "teacher_copies": 0, "holdout": 0, "vectors": "none"}
    capstext.train(*FEW, teacher=tmp_path / "teacher", unlabelled=pool, set=settings)
    (taught,) = lessons
    sharpened = taught.soft_targets[len(FEW[0]) :] ** taught.temperature
    given = sharpened / sharpened.sum(1, keepdims=True)
    np.testing.assert_allclose(given, teacher.predict_proba(pool), atol=1e-3)
    for effort in "quick", "best":
        assert not np.allclose(given, teacher.predict_proba(pool, effort=effort), atol=1e-3)


def test_mistakes_are_named(classifier, tagger):
    for options, message in [
        ({"teacher": tagger}, "another task"),
        ({"unlabelled": ["soup"], "preset": "paper"}, "Leave out preset"),
        ({"teacher": classifier, "unlabelled": [" "]}, "holds no text"),
        ({"teacher": classifier, "preset": "paper"}, "fast preset"),
        ({"set": {"teacher_copies": 2}}, "needs teacher"),
    ]:
        with pytest.raises(CapstextError, match=message):
            capstext.train(*FEW, vectors="none", **options)
    with pytest.raises(CapstextError, match="no label 'pets'"):
        capstext.train(FEW[0], ["food", "pets"] * 6, vectors="none", teacher=classifier)


def test_overlaps_are_warned_of_and_cost_no_training_rows(classifier, caplog):
    more = toy.texts(9, seed=6)
    options = {"unlabelled": more[0], "vectors": "none", "set": STUDENT}
    capstext.train(*FEW, dev=FEW, teacher=classifier, **options).evaluate(*more)
    assert "12 of the 12 dev texts" in caplog.text and "9 of the 9 evaluation texts" in caplog.text


def test_a_variation_names_every_text_that_it_comes_from():
    examples = [[f"{number}-{place}" for place in range(number * 7)] for number in range(9)]
    made = list(variations(examples, 50, ["outside"], seed=0))
    assert len(made) == 8 * 50
    for words, origins in made:
        assert {int(word[0]) for word in words if word != "outside"} <= set(origins)
        assert 1 <= len(words) <= 40
    assert any(first != second for _, (first, second) in made)


def test_a_splice_is_left_out_if_either_text_is_scored():
    scored, kept = Corpus("classify", ["c d"], ["x"]), Corpus("classify", ["a b"], ["x"])
    (bad,), (good,) = scored.hashes(), kept.hashes()
    origins = np.array([[good, good], [good, bad], [bad, good]])
    texts = Corpus("classify", ["a", "a d", "c b"], ["x"] * 3)
    lessons = TeacherTargets(texts, np.eye(3), 1.0, origins, is_cut_short=False)
    assert lessons.without(scored, keeping=kept).corpus.inputs == ["a"]


def test_softened_lessons_do_not_leave_a_student_unsure(classifier):
    settings = STUDENT | {"holdout": 0, "ngram_votes": False, "epochs": 12}
    texts, labels = toy.texts(300)
    student = capstext.train(texts, labels, teacher=classifier, vectors="none", set=settings)
    own, teachers = (model.predict_proba(texts).max(1).mean() for model in (student, classifier))
    assert own >= teachers - 0.01
