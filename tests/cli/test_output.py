"""Output that fails, or that goes to a terminal."""

import json
import os
import subprocess
import sys

import pytest
import toy
from commands import run

import capstext
from capstext.cli.app import app
from capstext.runtime.threads import in_order

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and a pty")


def command(*arguments, **options):
    whole = [sys.executable, "-m", "capstext", *map(str, arguments)]
    return subprocess.run(whole, **{"stderr": subprocess.PIPE} | options)


@pytest.mark.parametrize("name", ["predict", "explain"])
def test_a_full_disk_gives_one_line(classifier_folder, name):
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        result = command(name, classifier_folder, "--text", "soup", stdout=full)
    assert result.returncode == 1
    assert result.stderr == b"Error: The output failed: No space left on device.\n"


def test_a_workbook_that_does_not_fit_gives_one_line(classifier_folder, tmp_path):
    (out := tmp_path / "out.xlsx").symlink_to("/dev/full")
    result = command("predict", classifier_folder, "--text", "soup", "--out", out)
    assert result.returncode == 1 and result.stderr.count(b"\n") == 1
    assert b"No space left" in result.stderr


def test_a_narrow_encoding_escapes_what_it_lacks(classifier_folder):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    arguments = "explain", classifier_folder, "--text", "soup 汤"
    result = command(*arguments, env=environment, stdout=subprocess.PIPE)
    assert result.returncode == 0 and rb"\u6c64" in result.stdout


def test_a_closed_pipe_does_not_lose_the_model(tmp_path):
    data, (reader, writer) = toy.write_csv(tmp_path / "data.csv", *toy.texts(30)), os.pipe()
    os.close(reader)
    flags = toy.set_flags(toy.QUICK | {"epochs": 1, "vectors": "none"})
    command("train", data, "--out", tmp_path / "model", *flags, stdout=writer, stderr=writer)
    os.close(writer)
    assert capstext.load(tmp_path / "model").labels == sorted(toy.CUES)


@pytest.mark.parametrize("closed", [0, 1, 2])
def test_a_closed_stream_is_as_an_empty_one(classifier_folder, tmp_path, closed):
    source = [toy.write_csv(tmp_path / "data.csv", *toy.texts(3))] if closed else []
    whole = [sys.executable, "-m", "capstext", "predict", classifier_folder, *source]
    result = subprocess.run(["sh", "-c", f'"$@" {closed}>&-', "sh", *whole], capture_output=True)
    assert result.returncode == 0 and b"Traceback" not in result.stderr
    assert len(list(map(json.loads, result.stdout.splitlines()))) == 3 * (closed == 2)


@pytest.mark.parametrize("threads", [1, 3])
def test_the_results_before_a_fault_come_out_on_any_number_of_threads(threads):
    def arguments():
        yield from zip(range(5))
        raise capstext.CapstextError("broken")

    found = []
    with pytest.raises(capstext.CapstextError, match="broken"):
        found.extend(in_order(str, arguments(), threads))
    assert found == list("01234")


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("format", ["csv", "conllu"])
def test_escape_codes_are_inert_on_a_terminal_and_exact_in_a_pipe(
    tagger_folder, format, named, monkeypatch
):
    arguments = "predict", str(tagger_folder), "--text", "a\x9b2J dog", "--pretokenized"
    assert "a\x9b2J" in run(*arguments, "--format", format)
    screen, terminal = os.openpty()
    with open(terminal, "w", encoding="utf-8") as stdout:  # noqa: PTH123
        monkeypatch.setattr(sys, "stdout", stdout)
        out = ["--out", os.ttyname(terminal)] * named
        app([*arguments, "--format", format, *out], standalone_mode=False)
        shown = os.read(screen, 10_000).decode()
    os.close(screen)
    assert "dog" in shown and "\x9b" not in shown
