"""Each public name describes its parameters, and gives an example that runs with no download."""

import dataclasses
import inspect
import re
import shutil
from importlib.resources import files

import pytest
from docstrings import docstring_faults, example_faults

import capstext
import capstext.sklearn
import capstext.spacy
from capstext.data.entry import Entry
from capstext.inference.scores import ScoresEntry
from capstext.labelling.audit import Audit
from capstext.metrics import Evaluation
from capstext.scoring.explanation.results import Explanation

NAMES = {"capstext": capstext} | {
    name: getattr(capstext.sklearn, name) for name in capstext.sklearn.__all__
}


def defined_in(owner):
    """List the public functions and classes that a module or a class itself defines."""
    module = inspect.getmodule(owner).__name__
    members = (member for name, member in vars(owner).items() if not name.startswith("_"))
    return [each for each in members if callable(each) and each.__module__ == module]


PUBLIC = [
    *(capstext.train, capstext.load, capstext.audit, capstext.curve, capstext.Model),
    capstext.inspect,
    capstext.themes,
    *defined_in(capstext.sklearn),
    *defined_in(capstext.spacy),
]
RESULTS = [Audit, Entry, Evaluation, Explanation, ScoresEntry, capstext.CapstextError]


def named(each):
    return each.__name__


@pytest.fixture(scope="module")
def examples_folder(tmp_path_factory):
    """The files that the examples name: the bundled messages, and a model of each sample."""
    folder = tmp_path_factory.mktemp("examples")
    samples = files("capstext") / "samples"
    shutil.copy(samples / "messages.csv", folder)
    capstext.train(samples / "messages.csv", vectors="none", out=folder / "messages")
    capstext.train(samples / "sentences.conll", vectors="none", out=folder / "tagger")
    return folder


@pytest.fixture
def offline_in_examples_folder(examples_folder, monkeypatch, tmp_path):
    monkeypatch.chdir(examples_folder)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))


def test_no_name_at_the_top_level_is_left_out():
    assert set(capstext.__all__) - {"__version__"} <= set(map(named, PUBLIC + RESULTS))


@pytest.mark.parametrize("public", PUBLIC, ids=named)
def test_parameters_are_described_and_examples_run(public, offline_in_examples_folder):
    faults = docstring_faults(public, NAMES)
    # scikit-learn adds methods such as `set_fit_request` to an estimator, in its own layout.
    assert [fault for fault in faults if not fault.startswith("RequestMethod")] == []


@pytest.mark.parametrize("owner", [each for each in PUBLIC if inspect.isclass(each)], ids=named)
def test_each_method_has_an_example_of_its_own(owner):
    methods = defined_in(owner)
    assert methods and [each.__name__ for each in methods if ">>>" not in each.__doc__] == []


@pytest.mark.parametrize("result", RESULTS, ids=named)
def test_a_result_describes_its_fields_and_its_example_runs(result, offline_in_examples_folder):
    fields = dataclasses.fields(result) if dataclasses.is_dataclass(result) else ()
    described = re.findall(r"^ {4}(\w+): \S", inspect.getdoc(result), re.MULTILINE)
    assert [field.name for field in fields if field.name not in described] == []
    assert example_faults(result) == []
