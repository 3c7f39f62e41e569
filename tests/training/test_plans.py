"""Plans, and the held-out scores that carrying one out gives."""

import pytest
import toy

from capstext.formats.labelled import read_corpus
from capstext.training import fit_queue, steps
from capstext.training.job import Job, RunOptions
from capstext.training.planning.plan import make_plan
from capstext.training.planning.training_data import prepare_data
from capstext.training.recipes import choose_recipe, configs_of


def test_a_mistake_in_the_plan_is_found_without_torch():
    result = toy.python("""
import sys, capstext
try:
    capstext.train(["a", "b"] * 2, ["x", "y"] * 2, folds=9)
except capstext.CapstextError as error:
    print(error, "torch" in sys.modules)
""")
    assert "folds must be" in result.stdout and result.stdout.endswith("False\n")


def test_scores_come_by_source_row_and_no_fit_runs_twice(tmp_path, monkeypatch):
    texts, labels = toy.texts(30)
    lines = ["text,label", "", *map(",".join, zip(texts, labels, strict=True))]
    (tmp_path / "data.csv").write_text("\n".join(lines))
    fitted, fit = [], fit_queue.fit_and_score
    monkeypatch.setattr(
        fit_queue, "fit_and_score", lambda one, *rest: fitted.append(one.name) or fit(one, *rest)
    )
    settings = {"vectors": "none", "epochs": 1}
    job = Job(corpus=read_corpus(tmp_path / "data.csv"), settings=settings, folds=2)
    data = prepare_data(job)
    plan = make_plan(job, data, choose_recipe(job, data).config)
    run = steps.start(plan, steps.load(plan), RunOptions())

    fits = steps.fit_for_scores(run)
    held_out = steps.calibrate(run, fits).held_out
    assert fitted == ["Fold 1 of 2", "Fold 2 of 2"]
    assert sorted(held_out.source_rows) == list(range(3, 33))
    assert [lines[row - 1].split(",")[1] for row in held_out.source_rows] == held_out.truth
    assert held_out.scores.network.shape == (30, 3)

    assert steps.fit_the_rest(run, fits)[0].manifest.validation.count == 30
    assert fitted[2:] == ["Final fit"]


@pytest.mark.parametrize(
    ("make", "more", "seconds", "presets"),
    [
        (toy.texts, {"settings": {}}, None, ["fast", "few-shot"]),
        (toy.texts, {"settings": {"class_weights": "balanced"}}, None, ["fast", "few-shot"]),
        (toy.texts, {"settings": {}}, 5, ["fast"]),
        (toy.texts, {"settings": {"vectors": "none"}}, None, ["fast"]),
        (toy.texts, {"settings": {"preset": "paper"}}, None, ["paper"]),
        (toy.texts, {"settings": {}, "unlabelled": ["soup"]}, None, ["fast", "fast", "few-shot"]),
        (toy.sentences, {"settings": {}}, None, ["fast"]),
    ],
)
def test_the_recipe_follows_from_the_data_and_the_options(make, more, seconds, presets):
    job = Job(corpus=read_corpus(*make(12)), **more)
    recipe = choose_recipe(job, prepare_data(job), seconds)
    assert [config.preset for config in configs_of(recipe)] == presets
