"""The export of a model of several parts answers as capstext does, at each effort."""

import json
import runpy
from dataclasses import replace
from pathlib import Path

import commands
import pytest
import several_parts
import toy

import capstext
from capstext.inference.model import pipeline_of
from capstext.portable.folder import export
from capstext.storage.manifest import Calibration

EFFORTS = "quick", "balanced", "best"
# The last is a word to the quick part, and nothing to an encoder's tokeniser.
ODD = ["", "don't SOUP, can’t", "今天下雨 rain", "\u200b", "a@b.example 4526514451850984", "\x07"]
TEXTS = [*several_parts.TEXTS, *ODD, "goal soup " * 40]
SENTENCES = [
    *several_parts.SENTENCES,
    *(["the", "Zorblax", "."], ["The", "DOG", "\u200b", "a@b.example"], []),
]
WITHOUT_CAPSTEXT = (
    "import runpy, sys; sys.modules.update(capstext=None, torch=None);"
    "runpy.run_path(sys.argv[1], run_name='__main__')"
)


def with_rule(model, blend, **entries):
    """Give the whole a way to decide that is none of its parts'."""
    bundle = pipeline_of(model).bundle
    blend = bundle.manifest.blend.model_copy(update=blend)
    return capstext.Model(bundle.with_manifest(bundle.manifest.changed(blend=blend, **entries)))


@pytest.fixture(scope="module")
def labels(joined_classifier):
    rule = {"calibration": Calibration(rarity=0.7)}
    return with_rule(joined_classifier, rule, label_counts=(80, 4, 30))


@pytest.fixture(scope="module")
def weighted_labels(joined_classifier):
    def weighted(part):
        return part.with_manifest(part.manifest.changed(label_weights=(1.0, 5.0, 0.5)))

    bundle = pipeline_of(joined_classifier).bundle
    later_parts = tuple(map(weighted, bundle.later_parts))
    return capstext.Model(replace(weighted(bundle), later_parts=later_parts))


@pytest.fixture(scope="module")
def label_sets(joined_label_sets):
    return with_rule(joined_label_sets, {"thresholds": (0.1, 0.9, 0.6)})


@pytest.fixture(scope="module")
def entities(joined_tagger):
    rule = {"calibration": Calibration(network=1.3, in_spans=0.6, rarity=1)}
    return with_rule(joined_tagger, rule, label_counts=(5, 5, 900))


def kit_of(bundle, folder, effort="balanced"):
    export(bundle, folder, effort)
    return runpy.run_path(str(folder / "predict.py"))["Exported"](folder)


def assert_alike(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert ours == {key: pytest.approx(theirs[key], abs=2e-4) for key in ours}
        assert ours.keys() & {"label", "labels", "tags"}


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("kind", ["labels", "weighted_labels", "label_sets", "entities"])
def test_the_kit_answers_as_capstext_does(kind, effort, request, tmp_path):
    model = request.getfixturevalue(kind)
    inputs = SENTENCES if model.task == "tag" else TEXTS
    pipeline = pipeline_of(model)
    assert len(set(pipeline.scorer.read(inputs)[1])) == len(pipeline.bundle.parts)
    kit = kit_of(pipeline.bundle, tmp_path, effort)
    assert_alike(map(kit.predict, inputs), model.annotate(inputs, effort=effort))


def test_the_script_needs_no_capstext(joined_classifier, tmp_path):
    joined_classifier.save(tmp_path / "model")
    commands.run("export", tmp_path / "model", "--out", tmp_path / "kit")
    lines = "".join(f"{text}\n" for text in TEXTS)
    printed = toy.python(WITHOUT_CAPSTEXT, tmp_path / "kit" / "predict.py", input=lines).stdout
    assert_alike(map(json.loads, printed.splitlines()), joined_classifier.annotate(TEXTS))


def test_each_export_replaces_any_other_and_quick_is_the_small_model(joined_classifier, tmp_path):
    joined_classifier.save(tmp_path / "model")
    export(pipeline_of(joined_classifier).bundle.parts[0], tmp_path / "alone")
    for effort in "quick", "balanced", "best", "quick":
        commands.run("export", tmp_path / "model", "--out", tmp_path / "kit", "--effort", effort)
        stages = toy.read_files(tmp_path / "kit").get("stages.json", "{}")
        assert json.loads(stages).get("effort", "quick") == effort
    assert toy.read_files(tmp_path / "kit") == toy.read_files(tmp_path / "alone")


def test_the_usual_files_are_the_last_part_s_own_export(weighted_labels, tmp_path):
    bundle = pipeline_of(weighted_labels).bundle
    export(bundle, tmp_path / "whole")
    export(bundle.parts[-1], tmp_path / "last")
    whole, last = (toy.read_files(tmp_path / name) for name in ("whole", "last"))
    own_settings, settings = (json.loads(each.pop("preprocessing.json")) for each in (last, whole))
    assert last.items() <= whole.items()
    assert {key for key in settings if settings[key] != own_settings[key]} == {"files", "modules"}


def test_words_are_divided_by_the_quick_part_s_segmenter(encoders, tmp_path):
    data = Path(__file__).parents[1] / "formats" / "reading" / "joined-particles.jsonl"
    settings = {"encoder": encoders["roberta"], "epochs": 4, "holdout": 0}
    model = capstext.train(data, vectors="none", preset="auto", set=settings)
    bundle = pipeline_of(model).bundle
    assert bundle.later_parts
    line = "강초롱은 어제 달빛골에서 회의를 했다 ."
    found = kit_of(bundle, tmp_path).predict(line)
    assert found["tokens"][0] == "강초롱"
    assert_alike([found], model.annotate([line]))
