"""Replacing a model or a file that others may be reading, or wish to keep."""

import shutil
from pathlib import Path

import pytest
import toy

import capstext
from capstext.storage import folder as model_folder
from capstext.storage.atomic_write import atomic_write
from capstext.storage.partials import partial_beside


@pytest.fixture
def saved(classifier_folder, tmp_path):
    return shutil.copytree(classifier_folder, tmp_path / "model")


def test_a_model_replaced_while_it_is_read_is_the_new_one(saved, tagger, monkeypatch):
    read, waiting = model_folder._read_checked, [tagger]

    def read_after_replacing(*arguments):
        while waiting:
            waiting.pop().save(saved)
        return read(*arguments)

    monkeypatch.setattr(model_folder, "_read_checked", read_after_replacing)
    assert capstext.load(saved).labels == tagger.labels


@pytest.mark.parametrize("part", [".", "model.json"])
def test_a_write_protected_model_is_kept(saved, tagger, part):
    before = toy.read_files(saved)
    (saved / part).chmod(0o555)
    with pytest.raises(capstext.CapstextError, match="write-protected"):
        tagger.save(saved)
    assert toy.read_files(saved) == before


def test_a_write_protected_file_is_kept(tmp_path):
    (out := tmp_path / "out.csv").write_text("mine")
    out.chmod(0o444)
    with pytest.raises(capstext.CapstextError, match="write-protected"), atomic_write(out, None):
        pass
    assert out.read_text() == "mine"


def test_leftovers_are_cleared_but_a_live_runs_file_is_not(saved, tagger, tmp_path):
    shutil.copytree(saved, tmp_path / ".model.0123abcd.partial")
    (tmp_path / ".out.csv.77.partial").write_text("half")
    (tmp_path / ".out.csv.78.partial").touch()
    tagger.save(saved)
    with atomic_write(out := tmp_path / "out.csv", None) as slower:
        slower.write(b"slower")
        slower.flush()
        with atomic_write(out, None) as quicker:
            quicker.write(b"quicker")
    assert {path.name for path in tmp_path.iterdir()} == {"model", "out.csv"}
    assert out.read_text() == "slower"


def test_a_file_cleared_before_it_is_locked_is_made_again(tmp_path):
    made = []

    def create(path):
        path.touch()
        made.append(path)
        if len(made) == 1:
            with atomic_write(tmp_path / "out.csv", None):
                pass

    with partial_beside(tmp_path / "out.csv", create) as partial:
        assert [path.exists() for path in made] == [False, True] and partial == made[1]


def test_saving_needs_no_is_mount(saved, tagger, monkeypatch):
    def unsupported(_):  # as on Windows under Python 3.11
        raise NotImplementedError

    monkeypatch.setattr(Path, "is_mount", unsupported)
    tagger.save(saved)
    assert capstext.load(saved).labels == tagger.labels


def test_gits_line_ends_do_no_damage(tmp_path):
    original = Path(__file__).parents[1] / "saved" / "format-1" / "accurate"
    saved = shutil.copytree(original, tmp_path / "model")
    changed = [x for x in saved.iterdir() if b"\0" not in x.read_bytes()[:8000]]  # Git's own test
    for path in changed:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert (saved / "tokenizer.json").read_bytes().count(b"\r\n") > 100
    found, wanted = (capstext.load(x).predict_proba(["soup"]) for x in (saved, original))
    assert found.tolist() == wanted.tolist()


def test_a_card_is_kept_beside_the_folder_if_it_was_edited(classifier, tmp_path, caplog):
    folder = tmp_path / "model"
    classifier.save(folder)
    classifier.save(folder)
    assert list(tmp_path.iterdir()) == [folder]
    (folder / "README.md").write_text("For the billing team only.")
    classifier.save(folder)
    assert (tmp_path / "model-README.md").read_text() == "For the billing team only."
    assert "model-README.md" in caplog.text and "billing" not in (folder / "README.md").read_text()
