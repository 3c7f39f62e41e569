"""`unlabelled` without a teacher: the default model teaches, and never what is scored."""

import logging

import numpy as np
import pytest
import several_parts
import toy

import capstext
from capstext import CapstextError
from capstext.data.known_texts import are_copies
from capstext.training import checkpoints, steps
from capstext.training.blending import budget
from capstext.training.fitting import fit as fitting
from capstext.training.fitting.optimiser import AdamW


@pytest.fixture
def tiny(encoders, monkeypatch):
    # Most settings are the student's, so this is what keeps the teacher's fits short.
    monkeypatch.setattr("capstext.families.fast._MIN_STEPS", 30)
    monkeypatch.setattr("capstext.families.few_shot._MIN_STEPS", 30)
    # The tiny encoder adds little, and would often be left out.
    monkeypatch.setattr("capstext.training.blending.weighing._MIN_TELLING_MISTAKES", 1000)
    own = {"encoder": encoders["plain"], "teacher_copies": 0, "scored_examples": 0}
    return toy.QUICK | own | {"preset": "auto", "vectors": "none"}


@pytest.fixture
def students_runs(monkeypatch):
    runs, finish = [], steps.finish

    def recorded(run):
        if run.plan.job.teacher:
            runs.append(run)
        return finish(run)

    monkeypatch.setattr(steps, "finish", recorded)
    return runs


def learned(model, corpus):
    parts = (are_copies(corpus, part.network.arrays["text_hashes"]) for part in model.parts)
    return np.logical_or.reduce(list(parts))


@pytest.mark.parametrize(
    ("make", "preset", "options", "teachers_preset"),
    [
        (toy.texts, "auto", {}, "auto"),
        (toy.texts, "auto", {"folds": 2}, "auto"),
        (toy.texts, "few-shot", {}, "few-shot"),
        (toy.mixed_texts, "fast", {}, "auto"),
        (several_parts.entities, "auto", {}, "auto"),
        (toy.sentences, "auto", {}, "few-shot"),
    ],
)
def test_no_teacher_of_a_scored_fit_learned_its_rows_but_the_saved_ones_did(
    make, preset, options, teachers_preset, tiny, students_runs, caplog
):
    pool = [" ".join(x) if isinstance(x, list) else x for x in make(100, seed=2)[0]]
    model = capstext.train(*make(60), unlabelled=pool, set=tiny | {"preset": preset}, **options)
    (run,) = students_runs
    *scoring, final = run.plan.fits
    teachers = run.plan.job.teachers
    assert len(scoring) == options.get("folds", 1)
    for fit in scoring:
        teacher = teachers[fit.teacher]
        assert teacher.manifest.preset == teachers_preset
        assert not learned(teacher, fit.scored).any() and learned(teacher, fit.train).all()
    assert learned(teachers[final.teacher], final.train).all()
    assert "may be too high" not in caplog.text
    assert model._pipeline.manifest.preset == "fast" and model.validation["refitted"]
    scores = model.evaluate(*make(60, seed=1))
    assert (scores.micro_f1 or scores.accuracy) > 0.7


@pytest.mark.parametrize("preset", ["auto", "few-shot"])
def test_labels_that_can_only_be_learned_by_heart_score_no_better_than_chance(preset, tiny):
    """The pool has each text with a word more, through which a teacher can pass on its label."""
    draw = np.random.default_rng(0)
    texts = ["".join(draw.choice(list("abcdefghijklmnopqrstuvwxyz"), 3)) for _ in range(40)]
    labels = ["x", "y"] * 20
    pool = [f"{text} {filler}" for text in texts for filler in toy.FILLERS[:5]]
    settings = tiny | {"preset": preset, "holdout": 0.5}
    model = capstext.train(texts, labels, unlabelled=pool, set=settings)
    assert model.validation["accuracy"] < 0.7 and model.validation["count"] == 20
    assert model.evaluate(texts, labels).accuracy > 0.85


def test_the_teachers_share_one_reading_of_the_pool(tiny, encoded_texts):
    pool = [f"{text} again" for text in toy.texts(200, seed=2)[0]]
    capstext.train(*toy.texts(30), unlabelled=pool, folds=3, set=tiny | {"preset": "few-shot"})
    assert 200 < len(encoded_texts) < 300


def test_a_fold_that_the_encoders_sample_misses_is_taught_by_the_quick_part(
    tiny, students_runs, monkeypatch
):
    monkeypatch.setattr(budget, "USUAL_PIECES", 220)
    settings = tiny | {"epochs": 1}
    model = capstext.train(*toy.texts(40), unlabelled=["some soup"], folds=7, set=settings)
    presets = {teacher.manifest.preset for teacher in students_runs[0].plan.job.fold_teachers}
    assert presets == {"auto", "fast"} and model.validation["count"] == 40


def test_another_preset_is_refused():
    with pytest.raises(CapstextError, match="fast student"):
        capstext.train(*toy.texts(9), unlabelled=["soup"], preset="paper")


def test_a_student_whose_teacher_was_cut_short_can_be_finished(tiny, tmp_path):
    options = {"unlabelled": ["soup"], "set": tiny | {"epochs": 1}, "out": tmp_path / "m"}
    options["dev"] = toy.texts(6, seed=1)
    assert capstext.train(*toy.texts(12), time_limit=0.001, **options)._pipeline.manifest.cut_short
    assert not capstext.train(*toy.texts(12), resume=True, **options)._pipeline.manifest.cut_short


def test_a_stopped_student_resumes_to_the_same_model(tiny, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(checkpoints.Checkpoint, "is_due", lambda self: True)
    # Neither the student's defaults nor those of the teacher's quick part may reach the other.
    settings = {name: tiny[name] for name in ("encoder", "vectors", "scored_examples")}
    settings |= {"teacher_copies": 0, "epochs": 2}

    def train(out, **options):
        pool = toy.texts(30, seed=2)[0]
        capstext.train(*toy.texts(30), unlabelled=pool, set=settings, out=tmp_path / out, **options)

    fit, step = fitting.fit_network, AdamW.step

    def stopping(planned, context, lengths, teacher_targets, deadline):
        with monkeypatch.context() as patch:
            if teacher_targets:
                steps_left = iter(range(5))
                patch.setattr(AdamW, "step", lambda *given: (next(steps_left), step(*given)))
            return fit(planned, context, lengths, teacher_targets, deadline)

    train("whole")
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(fitting, "fit_network", stopping)
        train("stopped")
    caplog.clear()
    train("stopped", resume=True)
    assert "starts afresh" not in caplog.text
    assert toy.read_files(tmp_path / "stopped") == toy.read_files(tmp_path / "whole")
