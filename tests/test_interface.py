"""What releases promise: the public names and flags, and that saved models keep working.

The models in `saved/` were written by the release of their format version, and never change.
"""

import dataclasses
import inspect
import json
import pickle
import re
from importlib.metadata import entry_points
from pathlib import Path
from typing import get_args

import joblib
import numpy as np
import pydantic
import pytest
import toy
import typer
from manual import PAGES

import capstext
import capstext.nn
from capstext.cli.app import app
from capstext.config import Config
from capstext.metrics import Evaluation
from capstext.scoring.explanation.results import Explanation
from capstext.server import schemas
from capstext.sklearn import CapsuleClassifier, CapsuleRegressor
from capstext.storage.folder import FORMAT_VERSION

SAVED = Path(__file__).parent / "saved"
PROMISED = json.loads((SAVED / "interface.json").read_text())


def public_names(owner):
    return [name for name in vars(owner) if not name.startswith("_")]


def parameters_of(function):
    """List the parameters, with the keywords that a typed `**` parameter stands for."""
    names = []
    for parameter in inspect.signature(function).parameters.values():
        names.append(parameter.name)
        if parameter.kind is parameter.VAR_KEYWORD:
            for keywords in get_args(parameter.annotation):
                names += keywords.__annotations__
    return names


def python_interface():
    functions = {
        name: getattr(capstext, name)
        for name in ("train", "load", "audit", "curve", "inspect", "themes")
    }
    functions |= {f"nn.{name}": getattr(capstext.nn, name) for name in capstext.nn.__all__}
    functions |= {"estimator": CapsuleClassifier, "estimator.fit": CapsuleClassifier.fit}
    functions |= {"regressor": CapsuleRegressor, "regressor.fit": CapsuleRegressor.fit}
    functions["regressor.predict_interval"] = CapsuleRegressor.predict_interval
    for name in public_names(capstext.Model):
        if callable(getattr(capstext.Model, name)):
            functions[f"model.{name}"] = getattr(capstext.Model, name)
    names = {name: parameters_of(function) for name, function in functions.items()}
    names["capstext"] = capstext.__all__
    names["model"] = public_names(capstext.Model)
    for result in Evaluation, Explanation:
        fields = [field.name for field in dataclasses.fields(result)]
        names[result.__name__.lower()] = list(dict.fromkeys(fields + public_names(result)))
    names["spacy"] = [each.name for each in entry_points(group="spacy_factories")]
    return names


def command_interface():
    names = {"--set": list(Config.model_fields)}
    for name, command in typer.main.get_command(app).commands.items():
        flags = [flag for each in command.params for flag in (*each.opts, *each.secondary_opts)]
        names[f"capstext {name}"] = flags
    return names


def server_interface():
    requests = {"/predict": schemas.PredictRequest, "/explain": schemas.ExplainRequest}
    answer_fields = set()
    for _, body in inspect.getmembers(schemas, inspect.isclass):
        is_own = issubclass(body, pydantic.BaseModel) and body.__module__ == schemas.__name__
        if is_own and body not in requests.values():
            answer_fields.update(body.model_fields)
    names = {route: list(body.model_fields) for route, body in requests.items()}
    return names | {"server answers": sorted(answer_fields)}


@pytest.fixture(scope="module")
def interface():
    """The names that exist now, in groups such as a function's keywords or a command's flags."""
    return python_interface() | command_interface() | server_interface()


def as_keyword(name):
    return name.removeprefix("--").replace("-", "_")


def shown_in_the_manual():
    """Return the words in the code of the users' pages. A flag stands for its keyword too."""
    words = set()
    for page in PAGES:
        if page.name not in ("architecture.md", "CHANGELOG.md"):
            for code in re.findall(r"```.*?```|`[^`]+`", page.read_text("utf-8"), re.DOTALL):
                words.update(map(as_keyword, re.findall(r"--[a-z][a-z-]*|\w+", code)))
    return words


def unpinned(interface, pinned):
    """List the names that the manual shows, but that could be lost with no test failing."""
    shown = shown_in_the_manual()
    return [
        (group, name)
        for group, names in interface.items()
        for name in names
        if as_keyword(name) in shown and name not in pinned.get(group, "").split()
    ]


@pytest.mark.parametrize("group", PROMISED)
def test_no_name_is_lost(group, interface):
    assert set(PROMISED[group].split()) <= set(interface[group])


def test_every_documented_name_is_pinned(interface):
    assert unpinned(interface, PROMISED) == [], "add these to saved/interface.json"


@pytest.mark.parametrize(
    ("group", "name"),
    [
        ("capstext predict", "--keep-lines"),
        ("train", "time_limit"),
        ("audit", "text_column"),
        ("model", "embed"),
        ("--set", "epochs"),
        ("/predict", "top_k"),
    ],
)
def test_a_documented_name_that_is_not_pinned_is_noticed(group, name, interface):
    others = " ".join(each for each in PROMISED[group].split() if each != name)
    assert (group, name) in unpinned(interface, PROMISED | {group: others})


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


@pytest.mark.parametrize(("version", "judge"), [(2, "novelty"), (3, "classifier")])
def test_old_models_split_text_and_judge_novelty_as_they_did(version, judge):
    folder = SAVED / f"format-{version}"
    expected = json.loads((folder / "predictions.json").read_text())
    tokens, novel = expected["all-columns"]["tokens"], expected[judge]
    found = capstext.load(folder / "all-columns").annotate(list(tokens))
    assert [each.tokens for each in found] == list(tokens.values())
    found = capstext.load(folder / judge).annotate(novel["inputs"], max_novelty=1)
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
