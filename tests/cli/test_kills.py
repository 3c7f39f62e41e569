"""Kill commands at random moments, and look at what they read and what they were to replace."""

import json
import sys

import pytest
import toy
import toy_treebank

# Forking a process that has loaded torch saves its start, so every kill lands in the work itself.
KILLER = """
import json, os, random, shutil, signal, sys, time
from pathlib import Path
import capstext
from capstext.cli.app import app

def run(arguments, out, seed):
    app([*arguments, "--out", str(out), "--seed", str(seed)], standalone_mode=False)

def files(place):
    return [path.read_bytes() for path in sorted([place] if place.is_file() else place.iterdir())]

def state(out, old, new):
    if files(out) in (files(old), files(new)):
        return "old" if files(out) == files(old) else "new"
    capstext.load(out)  # auto records how fast it was, so no two of its models are the same
    return "new" if json.loads((out / "model.json").read_text())["config"]["seed"] == 2 else "mixed"

draw, left = random.Random(0), []
for number, (name, kills, arguments) in enumerate(json.loads(sys.argv[1])):
    old, new = Path(f"old-{number}", name), Path(f"new-{number}", name)
    started = time.monotonic()
    run(arguments, new, 2)
    seconds = min(time.monotonic() - started, 1)  # the first run also imports
    old.parent.mkdir()
    shutil.copytree(sys.argv[2], old) if new.is_dir() else old.write_text("mine")
    for attempt in range(kills):
        out = shutil.copytree(old.parent, Path(f"{number}-{attempt}")) / name
        before = out.stat().st_ino
        if not (child := os.fork()):
            try:
                run(arguments, out, 2)
                time.sleep(60)
            finally:
                os._exit(1)
        if attempt % 2:
            time.sleep(draw.uniform(0, seconds))
        else:  # saving is too short a part of the run to be hit by chance
            while not any(out.parent.glob(".*.partial")) and out.stat().st_ino == before:
                time.sleep(0.0002)
            time.sleep(draw.choice([0, 0.001, 0.01, 0.1]) * draw.random())
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        left.append(state(out, old, new))
# Not on standard output, where a killed child may have left half a line.
Path("left.json").write_text(json.dumps(left))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks a process that has loaded torch")
def test_fifty_kills_lose_no_model_and_no_file(tmp_path, monkeypatch, encoders, tagger_folder):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    (data := tmp_path / "data").mkdir()
    toy.write_csv(texts := data / "texts.csv", *toy.texts(60))
    (bank := data / "bank.conllu").write_text(toy_treebank.treebank(30))
    before, small = toy.read_files(data), toy.set_flags(toy.QUICK | {"epochs": 2})
    fast, encoder = [*small, "--set", "vectors=none"], f"encoder={encoders['plain']}"
    jobs = [
        ("model", 26, ["train", str(texts), *fast]),
        ("model", 8, ["train", str(texts), "--preset", "auto", *fast, "--set", encoder]),
        ("model", 8, ["train", str(bank), "--tag-column", "all", *small]),
        ("doubts.csv", 8, ["audit", str(texts), "--preset", "fast", *fast]),
    ]
    result = toy.python(KILLER, json.dumps(jobs), tagger_folder, cwd=tmp_path, timeout=400)
    assert result.returncode == 0, result.stderr
    left = json.loads((tmp_path / "left.json").read_text())
    assert len(left) == 50 and set(left) == {"old", "new"}
    assert toy.read_files(data) == before
