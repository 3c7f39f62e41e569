"""Plans, and the held-out scores that carrying one out gives."""

import toy

from capstext.families.settings import create_config
from capstext.formats.labelled import read_corpus
from capstext.training import trainer
from capstext.training.plan import Run, plan


def test_a_mistake_in_the_plan_is_found_without_torch():
    result = toy.python("""
import sys, capstext
try:
    capstext.train(["a", "b"] * 2, ["x", "y"] * 2, folds=9)
except capstext.CapstextError as error:
    print(error, "torch" in sys.modules)
""")
    assert "--folds must be" in result.stdout and result.stdout.endswith("False\n")


def test_scores_come_by_source_row_and_no_fit_runs_twice(tmp_path, monkeypatch):
    texts, labels = toy.texts(30)
    lines = ["text,label", "", *map(",".join, zip(texts, labels, strict=True))]
    (tmp_path / "data.csv").write_text("\n".join(lines))
    fitted, fit = [], trainer.fit
    monkeypatch.setattr(trainer, "fit", lambda s, *rest: fitted.append(s.name) or fit(s, *rest))
    config = create_config("classify", {"vectors": "none", "epochs": 1})
    running = trainer.Trainer(plan(read_corpus(tmp_path / "data.csv"), config, folds=2), Run())

    held_out = running.score().held_out
    assert fitted == ["Fold 1 of 2", "Fold 2 of 2"]
    assert sorted(held_out.source_rows) == list(range(3, 33))
    assert [lines[row - 1].split(",")[1] for row in held_out.source_rows] == held_out.truth
    assert held_out.scores.network.shape == (30, 3)

    assert running.train().bundle.manifest.validation.count == 30
    assert fitted[2:] == ["Final fit"]
