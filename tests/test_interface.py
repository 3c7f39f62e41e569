"""What releases promise: the public names and flags, and that saved models keep working.

The models in `saved/` were written by the release of their format version, and never change.
"""

import inspect
import json
import pickle
import re
from importlib.metadata import entry_points
from pathlib import Path

import joblib
import numpy as np
import pytest
import toy
import typer

import capstext
import capstext.nn
from capstext.cli.app import app
from capstext.config import Config
from capstext.server.schemas import ExplainRequest, PredictRequest
from capstext.sklearn import CapsuleClassifier
from capstext.storage.folder import FORMAT_VERSION

SAVED = Path(__file__).parent / "saved"
PROMISED = json.loads((SAVED / "interface.json").read_text())


def interface():
    functions = {f"nn.{name}": getattr(capstext.nn, name) for name in capstext.nn.__all__}
    functions |= {"train": capstext.train, "load": capstext.load, "estimator": CapsuleClassifier}
    functions |= {"audit": capstext.audit, "curve": capstext.curve}
    functions |= {
        f"model.{name}": member
        for name, member in inspect.getmembers(capstext.Model, inspect.isfunction)
        if not name.startswith("_")
    }
    names = {name: " ".join(inspect.signature(f).parameters) for name, f in functions.items()}
    for name, command in typer.main.get_command(app).commands.items():
        names[f"capstext {name}"] = " ".join(option.opts[0] for option in command.params)
    for route, body in ("/predict", PredictRequest), ("/explain", ExplainRequest):
        names[route] = " ".join(body.model_fields)
    names["spacy"] = " ".join(each.name for each in entry_points(group="spacy_factories"))
    return names | {"--set": " ".join(Config.model_fields)}


@pytest.mark.parametrize("name", PROMISED)
def test_no_name_is_lost(name):
    assert set(PROMISED[name].split()) <= set(interface()[name].split())


def test_each_format_has_saved_models():
    assert len(list(SAVED.glob("format-?/predictions.json"))) == FORMAT_VERSION


@pytest.mark.parametrize(
    "place", sorted(SAVED.glob("format-?/*/")), ids=lambda p: "/".join(p.parts[-2:])
)
def test_an_old_model_predicts_as_it_did(place):
    folder, kind = place.parent, place.name
    expected = json.loads((folder / "predictions.json").read_text())[kind]
    model = capstext.load(folder / kind)
    assert model.predict(expected["inputs"]) == expected["labels"]
    shares = np.vstack(list(model.predict_proba(expected["inputs"])))
    np.testing.assert_allclose(shares, expected["probabilities"], atol=1e-4)
    assert len(model.explain(expected["inputs"])[0].words) == 3


def test_old_models_split_text_and_judge_novelty_as_they_did():
    folder = SAVED / "format-2"
    expected = json.loads((folder / "predictions.json").read_text())
    tokens, novel = expected["all-columns"]["tokens"], expected["novelty"]
    found = capstext.load(folder / "all-columns").annotate(list(tokens))
    assert [each.tokens for each in found] == list(tokens.values())
    found = capstext.load(folder / "novelty").annotate(novel["inputs"], max_novelty=1)
    assert [each.novelty for each in found] == pytest.approx(novel["novelty"], abs=0.04)


def assert_predicts_as_it_did(model, path):
    expected = json.loads(path.with_name("predictions.json").read_text())[path.stem]
    assert [np.asarray(x).tolist() for x in model.predict(expected["inputs"])] == expected["labels"]
    shares = np.vstack(list(model.predict_proba(expected["inputs"])))
    np.testing.assert_allclose(shares, expected["probabilities"], atol=1e-4)


def pickles(suffix):
    paths = sorted(SAVED.glob(f"format-?-pickles/*{suffix}"))
    return pytest.mark.parametrize("path", paths, ids=lambda p: "/".join(p.parts[-2:]))


@pickles(".joblib")
def test_an_old_pickled_estimator_predicts_as_it_did(path, tmp_path):
    estimator = joblib.load(path)
    assert_predicts_as_it_did(estimator, path)
    assert_predicts_as_it_did(pickle.loads(pickle.dumps(estimator)), path)
    assert estimator.get_params()["vectors"] == "none"
    estimator.model_.save(tmp_path)
    assert len(capstext.load(tmp_path).explain(["we saw soup"])[0].words) == 3


@pickles(".pickle")
def test_an_old_pickled_model_predicts_as_it_did(path, tmp_path):
    model = pickle.loads(path.read_bytes())
    assert_predicts_as_it_did(model, path)
    model.save(tmp_path)
    assert_predicts_as_it_did(capstext.load(tmp_path), path)


def test_an_old_pickled_estimator_keeps_its_novelty():
    folder = SAVED / "format-2-pickles"
    expected = json.loads((folder / "predictions.json").read_text())["classifier"]
    model = joblib.load(folder / "classifier.joblib").model_
    found = model.annotate(expected["inputs"], max_novelty=1)
    assert [each.novelty for each in found] == pytest.approx(expected["novelty"], abs=0.04)


def test_the_command_and_the_package_give_one_version():
    assert toy.run("--version").stdout == f"capstext {capstext.__version__}\n"
    assert re.fullmatch(r"\d+\.\d+\.\d+", capstext.__version__)
