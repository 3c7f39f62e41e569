"""The install of `requirements-predict.txt`, which `make test` builds."""

import subprocess
from pathlib import Path

import pytest
import toy

SLIM = Path(__file__).parents[2] / ".venv" / "slim" / "bin"
pytestmark = pytest.mark.skipif(not SLIM.exists(), reason="`make test` builds the slim install")


def slim(*arguments):
    return subprocess.run([SLIM / arguments[0], *arguments[1:]], capture_output=True, text=True)


def test_it_predicts_evaluates_and_explains_without_torch(accurate_classifier, tmp_path):
    assert "No module named 'torch'" in slim("python", "-c", "import torch").stderr
    accurate_classifier.save(model := tmp_path / "model")
    data = toy.write_csv(tmp_path / "data.csv", *toy.texts(9, seed=1))
    assert slim("capstext", "predict", model, data, "--out", tmp_path / "out.xlsx").returncode == 0
    assert (
        '"count": 9'
        in slim(
            "capstext",
            "evaluate",
            model,
            tmp_path / "out.xlsx",
            "--json",
            "--label-column",
            "label",
        ).stdout
    )
    assert slim("capstext", "explain", model, "--text", "soup").stdout.startswith("food")


def test_training_says_what_is_missing(tmp_path):
    data = toy.write_csv(tmp_path / "data.csv", *toy.texts(9))
    result = slim("capstext", "train", data, "--out", tmp_path / "model")
    assert result.returncode == 1 and "again without --no-deps" in result.stderr
