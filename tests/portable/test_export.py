"""The exported folder as a user meets it. The contract suite checks each network's graph."""

import json
import runpy
import sys
from pathlib import Path

import commands
import onnx
import pytest
import toy

import capstext
from capstext.portable.folder import export
from capstext.text import words

WITHOUT_CAPSTEXT = (
    "import runpy, sys; sys.modules.update(capstext=None, torch=None);"
    "runpy.run_path(sys.argv[1], run_name='__main__')"
)


def spans(count):
    sentences, tags = toy.sentences(count)
    return sentences, [[{"DET": "B-X", "NOUN": "I-X"}.get(tag, "O") for tag in row] for row in tags]


@pytest.mark.parametrize(
    ("data", "settings", "keys"),
    [
        (toy.texts(90), {"class_weights": "food:3"}, ["label", "confidence"]),
        (toy.mixed_texts(150), {}, ["labels", "confidences"]),
        (spans(60), {}, ["tokens", "tags", "confidences"]),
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
