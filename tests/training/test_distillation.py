"""A student learns what only its teacher was told."""

import numpy as np
import pytest
import toy

import capstext
from capstext import CapstextError
from capstext.data.corpus import Corpus
from capstext.training.distillation.targets import TeacherTargets
from capstext.training.distillation.variations import variations
from capstext.training.fitting import fit as fitting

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
