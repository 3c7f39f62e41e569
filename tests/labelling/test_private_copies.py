"""A copy, or a file that replaces another, is as private as its original."""

import os
import stat
import zipfile

import pytest
from mending import mend

TABLE = "text,label\nhot soup today,food\nrain all day,weather\ncold soup again,food\n"


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize(("own", "copied"), [(0o600, 0o600), (0o440, 0o640), (0o777, 0o644)])
def test_a_mended_file(make, tmp_path, name, own, copied):
    (data := make("a.csv", TABLE)).chmod(own)
    assert mode(mend(tmp_path, data, {0: "weather"}, name=name)) == copied


def test_a_mended_file_of_an_archive_over_an_earlier_copy(make, tmp_path):
    with zipfile.ZipFile(archive := tmp_path / "a.zip", "w") as packed:
        packed.writestr("train.csv", TABLE)
    archive.chmod(0o600)
    make("out/train.csv", "earlier")
    assert mode(mend(tmp_path, archive / "train.csv", {0: "weather"})) == 0o600


def test_each_of_several_mended_files(make, tmp_path):
    paths = [make(f"{name}.csv", TABLE.replace("day", name)) for name in "abc"]
    for path in paths[:2]:
        path.chmod(0o600)
    out = mend(tmp_path, paths, {0: "weather"}, name="all")
    assert [mode(out / path.name) for path in paths] == [0o600, 0o600, 0o644]


def test_the_texts_of_a_mended_folder(make, tmp_path):
    for number, label in enumerate(["food", "weather"] * 2):
        make(f"data/{label}/{number}.txt", f"text number {number}").chmod(0o600)
    out = mend(tmp_path, tmp_path / "data", {0: "weather"})
    assert [mode(path) for path in out.glob("weather/*")] == [0o600] * 3


def test_a_model_that_is_saved_again_and_its_edited_card(classifier, tmp_path):
    classifier.save(folder := tmp_path / "model")
    (folder / "README.md").write_text("Our notes")
    for path in folder.iterdir():
        path.chmod(0o600)
    classifier.save(folder)
    assert {mode(path) for path in [*folder.iterdir(), tmp_path / "model-README.md"]} == {0o600}
