"""Saved models: what they hold, and that nothing damages one."""

import json
import shutil
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import toy

import capstext
from capstext import CapstextError
from capstext.scoring.sessions import Session
from capstext.storage import swap
from capstext.storage.folder import FORMAT_VERSION, read_model, write_model

SAVED = Path(__file__).parents[1] / "saved"
GRAPHS = ["words.onnx", "graph.onnx", "terms.onnx"]
DATA_FILES = [
    "model.json",
    "weights.safetensors",
    "vocabulary.json",
    "novelty.safetensors",
    *GRAPHS,
]


@pytest.fixture
def saved(classifier_folder, tmp_path):
    return shutil.copytree(classifier_folder, tmp_path / "model")


def test_a_model_holds_no_outside_path(tmp_path):
    data = toy.write_csv(tmp_path / "data.csv", *toy.texts(30))
    vectors = toy.write_vectors(tmp_path / "vectors.txt")
    capstext.train(data, vectors=vectors, set=toy.QUICK, out=tmp_path / "model")
    files = toy.read_files(tmp_path / "model")
    assert set(files) == {*DATA_FILES, "README.md"}
    assert not any(bytes(tmp_path) in content for content in files.values())
    assert json.loads(files["model.json"])["config"]["vectors"] == "vectors.txt"


def test_predicting_and_evaluating_import_no_training_library(classifier_folder, tagger_folder):
    result = toy.python(f"""
import sys, capstext, capstext.cli.app
assert capstext.load({str(classifier_folder)!r}).evaluate(["soup"], ["food"]).accuracy == 1
assert capstext.load({str(tagger_folder)!r}).predict(["the dog"]) == [["DET", "NOUN"]]
print(sorted({{"torch", "numba", "onnx", "scipy", "sklearn"}} & set(sys.modules)))
""")
    assert result.stdout == "[]\n", result.stderr


@pytest.mark.parametrize("name", DATA_FILES)
@pytest.mark.parametrize("fault", ["missing", "truncated"])
def test_a_damaged_file_is_named(saved, name, fault):
    content = (saved / name).read_bytes()
    (saved / name).unlink()
    if fault == "truncated":
        (saved / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(CapstextError, match=name):
        capstext.load(saved)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": FORMAT_VERSION + 1}, "Upgrade capstext"),
        ({"format_version": "one"}, "damaged"),
        ({"labels": ["food"]}, "damaged"),
        ({"labels": ["food"], "label_counts": [1]}, "damaged"),
        ({"task": "tag"}, "damaged"),
        ({"crc32": {}}, "damaged"),
        ({"calibration": {"network": 1e300, "ngrams": 1}}, "damaged"),
        ({"calibration": {"network": 0, "ngrams": 1}}, "damaged"),
        ({"runtime": {"window_words": 0}}, "damaged"),
        ({"runtime": {"reach": -1}}, "damaged"),
    ],
)
def test_a_newer_or_edited_manifest_is_refused(saved, change, message):
    manifest = saved / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(CapstextError, match=message):
        capstext.load(saved)


@pytest.mark.parametrize(
    "change", [{"tails": {"x": {"\t": []}}}, {"heads": {"x": {"a": 1}}}, {"casings": {"x": "y"}}]
)
def test_edited_lemma_tables_are_refused_on_loading(tmp_path, change):
    folder = shutil.copytree(SAVED / "format-2" / "all-columns", tmp_path / "model")
    tables, manifest = (
        json.loads((folder / x).read_bytes()) for x in ("lemmas.json", "model.json")
    )
    (folder / "lemmas.json").write_bytes(content := json.dumps(tables | change).encode())
    manifest["crc32"]["lemmas.json"] = zlib.crc32(content)
    (folder / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(CapstextError, match="damaged"):
        capstext.load(folder)


@pytest.mark.parametrize("stranger", ["notes.txt", "data/rows.csv", "tokenizer.json/inner"])
def test_a_folder_with_anything_else_is_left_alone(classifier, saved, tmp_path, stranger):
    for folder in saved, tmp_path / "plain":
        (folder / stranger).parent.mkdir(parents=True, exist_ok=True)
        (folder / stranger).write_text("mine")
        with pytest.raises(CapstextError, match="not part of a capstext model"):
            classifier.save(folder)
        assert (folder / stranger).read_text() == "mine"


@pytest.mark.parametrize("name", ["README.md", "model.json"])
def test_a_file_that_only_shares_a_name_is_left_alone(classifier, tmp_path, name):
    (tmp_path / name).write_text("{}")
    for target in tmp_path, tmp_path / name, tmp_path / name / "below":
        with pytest.raises(CapstextError, match="Nothing was changed"):
            classifier.save(target)
    assert toy.read_files(tmp_path) == {name: b"{}"}


@pytest.mark.parametrize("in_one_step", [True, False])
def test_saving_replaces_a_model_and_leaves_nothing_behind(tagger, saved, monkeypatch, in_one_step):
    if not in_one_step:
        monkeypatch.setattr(swap, "_exchange", lambda first, second: False)
    tagger.save(saved)
    assert capstext.load(saved).task == "tag"
    assert [path.name for path in saved.parent.iterdir()] == ["model"]


def test_saving_through_a_link_keeps_the_link(tagger, saved, tmp_path):
    (tmp_path / "latest").symlink_to(saved)
    tagger.save(tmp_path / "latest")
    assert (tmp_path / "latest").is_symlink()
    assert capstext.load(saved).task == "tag"


def test_a_loss_that_is_not_finite_saves_nothing(saved):
    before = toy.read_files(saved)
    with pytest.raises(CapstextError, match="diverged"):
        settings = toy.QUICK | {"learning_rate": 1e30}
        capstext.train(*toy.texts(90), vectors="none", set=settings, out=saved)
    assert toy.read_files(saved) == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX file size limits")
def test_a_full_disk_leaves_the_old_model(saved, tagger_folder):
    before = toy.read_files(saved)
    result = toy.python(f"""
import resource, capstext
model = capstext.load({str(tagger_folder)!r})
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
model.save({str(saved)!r})
""")
    assert "CapstextError: Cannot save the model" in result.stderr
    assert toy.read_files(saved) == before
    assert [path.name for path in saved.parent.iterdir()] == ["model"]


@pytest.mark.parametrize(
    ("event", "occurrence", "survivor"),
    [
        ("open", 1, "classify"),
        ("open", 4, "classify"),
        ("os.chmod", 1, "classify"),
        ("os.remove", 2, "tag"),
    ],
)
def test_a_kill_while_saving_leaves_a_whole_model(
    saved, tagger_folder, event, occurrence, survivor
):
    result = toy.python(f"""
import os, sys, capstext
model, seen = capstext.load({str(tagger_folder)!r}), []
def kill(event, arguments):
    if event == {event!r} and (event != "open" or ".partial" in str(arguments[0])):
        seen.append(event)
        if len(seen) == {occurrence}:
            os._exit(9)
sys.addaudithook(kill)
model.save({str(saved)!r})
""")
    assert result.returncode == 9
    assert capstext.load(saved).task == survivor


def test_a_graph_with_a_damaged_name_gets_a_clear_error(classifier_folder):
    graph = read_model(classifier_folder).network.terms_graph
    with pytest.raises(capstext.CapstextError, match="model is damaged"):
        Session(graph.replace(b"positions", b"pos\x95tions"), 1)


@pytest.mark.parametrize("value", [-1e4, 100, np.nan])
def test_a_scale_that_no_float_holds_is_refused(classifier_folder, tmp_path, value):
    bundle = read_model(classifier_folder)
    arrays = bundle.network.arrays | {"head.log_scale": np.array(value, np.float32)}
    write_model(bundle.with_network(replace(bundle.network, arrays=arrays)), tmp_path / "model")
    with pytest.raises(CapstextError, match="log_scale is out of range"):
        capstext.load(tmp_path / "model")
