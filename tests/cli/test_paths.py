"""One rule for every path."""

from functools import partial
from pathlib import Path

import pytest
import toy
from commands import run

import capstext
from capstext.cli.app import app
from capstext.formats.labelled import read_corpus


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(home))
    monkeypatch.chdir(tmp_path)
    return home


@pytest.mark.parametrize("name", ["./~old.csv", "~old.csv", "~$book.csv", "./~/a.csv"])
def test_a_tilde_that_names_no_home_is_part_of_the_name(name, classifier_folder, classifier):
    Path("~").mkdir()
    toy.write_csv(Path(name), *toy.texts(6))
    assert len(read_corpus(name)) == 6 and classifier.evaluate(name).count == 6
    assert len(run("predict", classifier_folder, name).splitlines()) == 6
    assert "6 texts" in run("inspect", name)


def test_a_leading_tilde_is_the_home_folder(home, classifier):
    classifier.save("~/model")
    toy.write_csv(home / "a.csv", *toy.texts(6, seed=1))
    for name, out in ("predict", "o.csv"), ("embed", "o.npy"), ("suggest", "next.csv"):
        run(name, "~/model", "~/a.csv", f"--out=~/{out}")
        assert (home / out).stat().st_size
    assert not Path("~").exists()


@pytest.mark.parametrize("name", ["predict", "embed", "suggest"])
def test_a_folder_is_not_taken_for_a_files_name(name, classifier_folder):
    toy.write_csv(Path("a.csv"), *toy.texts(6))
    for out in "new/", "new/.":
        with pytest.raises(capstext.CapstextError, match=f"{out} names a folder"):
            run(name, classifier_folder, "a.csv", "--out", out)
    assert not Path("new").exists()


@pytest.mark.parametrize("name", ["loop", "a\0b"])
def test_what_cannot_be_a_path_gets_an_error(name, classifier, classifier_folder):
    Path("loop").symlink_to("loop")
    exporting = partial(run, "export", classifier_folder, "--out")
    for call in classifier.save, classifier.evaluate, capstext.load, exporting:
        with pytest.raises(capstext.CapstextError):
            call(name)


def test_a_dot_keeps_a_folder_from_being_a_hub_name(classifier):
    classifier.save("./hf:x")
    assert capstext.load("./hf:x").labels == classifier.labels


def test_no_help_shows_a_type_for_a_flag():
    for command in app.registered_commands:
        assert "bool" not in run(command.callback.__name__, "--help").lower().split("settings")[0]
