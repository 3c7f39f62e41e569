"""Start-up time and peak memory, each in a new process.

Arithmetic bounds neither, so their floor is a process that only imports ONNX Runtime.
"""

import itertools
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.peers.svm import PIPELINE_FILE
from benchmarks.reporting import megabytes_of_max_rss
from benchmarks.speed.figures import Figure, Spread, in_turn, seconds
from benchmarks.speed.workbench import Workbench

_LINES = 1_000_000
_BARE_RUNTIME = "import onnxruntime"
_CAPSTEXT = "import sys, capstext; capstext.load(sys.argv[1], threads=1).predict(sys.argv[2:])"
_PIPELINE = "import sys, pickle; pickle.load(open(sys.argv[1], 'rb')).predict(sys.argv[2:])"
# A child's peak starts at its parent's size, so the command gets a small parent.
_PEAK_OF_COMMAND = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def start_up(bench: Workbench) -> list[Figure]:
    text = bench.training_part("subj").inputs[0]
    programs: dict[str, list[str | Path]] = {
        "capstext": [_CAPSTEXT, bench.folder("capstext", "sst2"), text],
        "TF-IDF": [_PIPELINE, bench.folder("TF-IDF", "sst2") / PIPELINE_FILE, text],
        "floor": [_BARE_RUNTIME],
    }
    probes = {name: partial(seconds, partial(_python, *run)) for name, run in programs.items()}
    in_turn(probes, 1)  # fills the disk cache and compiles bytecode
    ours, peer, bare = in_turn(probes, bench.repeats).values()
    title = "New process, load, first prediction"
    return [Figure(title, "s", ours, "TF-IDF", peer, at_most=0.5, floor=bare.median)]


def memory(bench: Workbench) -> list[Figure]:
    texts = itertools.cycle(bench.training_part("subj").inputs)
    command: list[str | Path] = [Path(sys.executable).with_name("capstext"), "predict"]
    with tempfile.TemporaryDirectory(dir=bench.work) as scratch:
        lines, out = Path(scratch, "lines.txt"), Path(scratch, "labels.jsonl")
        with lines.open("w", encoding="utf-8") as file:
            # A new word in each line makes a cache without a bound show.
            file.writelines(f"{next(texts)} ref{number}\n" for number in range(_LINES))
        model = bench.folder("capstext", "sst2")
        peak = _peak_megabytes(*command, model, lines, "--format", "jsonl", "--out", out)
        with out.open(encoding="utf-8") as file:
            labelled = sum("label" in json.loads(line) for line in file)
    if labelled != _LINES:
        raise RuntimeError(f"capstext predict labelled {labelled:,} of {_LINES:,} lines")
    floor = _peak_megabytes(sys.executable, "-c", _BARE_RUNTIME)
    return [
        Figure("Peak memory, a million lines", "MB", Spread.of([peak]), at_most=500, floor=floor)
    ]


def _peak_megabytes(*command: str | Path) -> float:
    return megabytes_of_max_rss(int(_python(_PEAK_OF_COMMAND, *command)))


def _python(program: str | Path, *arguments: str | Path) -> bytes:
    return subprocess.check_output([sys.executable, "-c", program, *arguments])
