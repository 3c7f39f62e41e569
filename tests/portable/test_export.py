"""The exported folder as a user meets it. The contract suite checks each network's graph."""

import json
import runpy
import sys
from pathlib import Path

import commands
import numpy as np
import onnx
import pytest
import several_parts
import toy

import capstext
from capstext.inference.model import pipeline_of
from capstext.portable.folder import export
from capstext.text import words

WITHOUT_CAPSTEXT = (
    "import runpy, sys; sys.modules.update(capstext=None, torch=None);"
    "runpy.run_path(sys.argv[1], run_name='__main__')"
)


@pytest.mark.parametrize(
    ("data", "settings", "keys"),
    [
        (toy.texts(90), {"class_weights": "food:3"}, ["label", "confidence"]),
        (toy.mixed_texts(150), {}, ["labels", "confidences"]),
        (several_parts.entities(60), {}, ["tokens", "tags", "confidences"]),
    ],
    ids=["weights", "multi-label", "spans"],
)
def test_the_script_gives_what_predict_gives(data, settings, keys, tmp_path):
    capstext.train(*data, vectors="none", set=toy.QUICK | settings, out=tmp_path / "model")
    commands.run("export", tmp_path / "model", "--out", tmp_path / "kit")
    onnx.checker.check_model(tmp_path / "kit" / "model.onnx", full_check=True)
    lines = "dog house they see\nWe saw SOUP and rain\nnothing known 天气\nriver the\n"
    found = toy.python(WITHOUT_CAPSTEXT, tmp_path / "kit" / "predict.py", input=lines).stdout
    expected = toy.run("predict", tmp_path / "model", "-", "--pretokenized", input=lines).stdout
    assert len(found.splitlines()) == 4
    for ours, theirs in zip(
        *(map(json.loads, s.splitlines()) for s in (found, expected)), strict=True
    ):
        assert ours == {key: pytest.approx(theirs[key], abs=1e-4) for key in keys}


def test_only_an_earlier_export_is_replaced(classifier, tagger, tmp_path):
    for model in classifier, tagger:
        export(model._pipeline.bundle, tmp_path / "kit")
    assert json.loads((tmp_path / "kit" / "labels.json").read_text()) == tagger.labels
    tagger.save(tmp_path / "model")
    (tmp_path / "kit" / "notes.txt").write_text("mine")
    for name in "kit", "model":
        with pytest.raises(capstext.CapstextError, match="not part of a capstext export"):
            export(classifier._pipeline.bundle, tmp_path / name)


def test_the_kit_runs_capstext_s_own_rules_and_leaves_its_folder_replaceable(
    classifier, tmp_path, monkeypatch
):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    export(classifier._pipeline.bundle, tmp_path)
    kit = runpy.run_path(str(tmp_path / "predict.py"))["Exported"](tmp_path)
    assert kit.predict("goal soup")["label"] == classifier.predict(["goal soup"])[0]
    assert Path(kit.rules.words.__file__).parent == tmp_path
    assert (tmp_path / "words.py").read_bytes() == Path(words.__file__).read_bytes()
    export(classifier._pipeline.bundle, tmp_path)


def test_a_file_that_only_another_export_would_hold_is_the_user_s(classifier, tmp_path):
    export(pipeline_of(classifier).bundle, tmp_path)
    for name in "spans.py", "tokenizer.json", "part1_model.onnx":
        (tmp_path / name).write_text("mine")
        before = toy.read_files(tmp_path)
        with pytest.raises(capstext.CapstextError, match=name):
            export(pipeline_of(classifier).bundle, tmp_path)
        assert toy.read_files(tmp_path) == before
        (tmp_path / name).unlink()


def test_an_export_that_lists_no_files_is_replaced(classifier, tmp_path):
    of_release_0_2 = "README.md predict.py model.onnx labels.json vocabulary.json tokenizer.json"
    for name in [*of_release_0_2.split(), "lemmas.json", "lemmas.py"]:
        (tmp_path / name).write_text("old")
    (tmp_path / "preprocessing.json").write_text('{"format": "capstext export"}')
    export(pipeline_of(classifier).bundle, tmp_path)
    assert b"old" not in toy.read_files(tmp_path).values()


def changed_kit(model, folder, **entries):
    """Return the model with other entries in its manifest, and its export."""
    bundle = pipeline_of(model).bundle
    bundle = bundle.with_manifest(bundle.manifest.changed(**entries))
    export(bundle, folder)
    return capstext.Model(bundle), runpy.run_path(str(folder / "predict.py"))["Exported"](folder)


def test_rare_labels_are_favoured_as_capstext_favours_them(classifier, tmp_path):
    rule = {"rarity": 0.8, "prior": 0.5}
    calibration = pipeline_of(classifier).manifest.calibration.model_copy(update=rule)
    model, kit = changed_kit(
        classifier, tmp_path, label_counts=(900, 3, 90), calibration=calibration
    )
    texts = [*several_parts.unclear_texts(60), ""]
    likeliest = [model.labels[best] for best in model.predict_proba(texts).argmax(1)]
    assert model.predict(texts) != likeliest
    for text, expected in zip(texts, model.annotate(texts), strict=True):
        assert kit.predict(text) == pytest.approx(dict(expected), abs=1e-4)


def test_a_long_sentence_is_tagged_in_the_same_windows(tagger, tmp_path):
    runtime = pipeline_of(tagger).manifest.runtime
    runtime = runtime.model_copy(update={"window_words": 5, "reach": 1})
    model, kit = changed_kit(tagger, tmp_path, runtime=runtime)
    words = [word for sentence in toy.sentences(4, seed=2)[0] for word in sentence]
    (expected,), (whole,) = model.predict_proba([words]), tagger.predict_proba([words])
    assert np.abs(np.log(expected / whole)).max() > 0.02
    np.testing.assert_allclose(np.log(kit.probabilities(words)), np.log(expected), atol=2e-3)
