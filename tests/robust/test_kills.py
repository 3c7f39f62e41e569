"""Kill `train` at random moments, and look at the model that it was to replace."""

import sys

import pytest
import toy

# Forking a process that has loaded torch saves its start, so every kill lands in the work itself.
KILLER = """
import os, random, signal, sys, time
from pathlib import Path
import capstext
from capstext.cli.app import app

def train(out, seed):
    arguments = ["train", "data.csv", "--vectors", "none", "--out", out, "--seed", str(seed)]
    app([*arguments, *sys.argv[1:]], standalone_mode=False)

def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}

train("old", 1)
started = time.monotonic()
train("new", 2)
seconds, draw = time.monotonic() - started, random.Random(0)
for attempt in range(50):
    capstext.load("old").save(f"{attempt}/model")
    if not (child := os.fork()):
        train(f"{attempt}/model", 2)
        time.sleep(60)
    if attempt % 2:
        time.sleep(draw.uniform(0, seconds))
    else:  # saving is too short a part of the run to be hit by chance
        before = os.stat(f"{attempt}/model").st_ino
        while len(os.listdir(str(attempt))) == 1 and os.stat(f"{attempt}/model").st_ino == before:
            pass
        time.sleep(draw.choice([0, 0.001, 0.01, 0.1]) * draw.random())
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    found = files(f"{attempt}/model")
    print("left:", next((name for name in ("old", "new") if found == files(name)), "damaged"))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks a process that has loaded torch")
def test_fifty_kills_never_damage_the_model(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    toy.write_csv(tmp_path / "data.csv", *toy.texts(60))
    flags = toy.set_flags(toy.QUICK | {"epochs": 2})
    result = toy.python(KILLER, *flags, cwd=tmp_path, timeout=400)
    outcomes = [line[6:] for line in result.stdout.splitlines() if line.startswith("left: ")]
    assert len(outcomes) == 50, result.stderr
    assert set(outcomes) == {"old", "new"}
