"""Start-up time, the command line and peak memory, each in a new process.

The floor of start-up and of memory is a process that only imports NumPy.
"""

import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.peers.svm import PIPELINE_FILE
from benchmarks.reporting import megabytes_of_max_rss
from benchmarks.speed.figures import Figure, Spread, in_turn, seconds
from benchmarks.speed.workbench import Workbench

_LINES, _FEWER_LINES = 1_000_000, 250_000
_COMMAND = Path(sys.executable).with_name("capstext"), "predict"
_BARE_RUNTIME = "import numpy"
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


def command(bench: Workbench) -> list[Figure]:
    def rate(lines: int, arguments: list[str | Path], *more: str) -> float:
        return lines / seconds(partial(subprocess.check_call, [*arguments, *more]))

    def call_rate() -> float:
        return len(texts) / seconds(partial(bench.load("capstext", "sst2").predict, texts))

    with _labelling(bench, texts := _texts(bench, _FEWER_LINES)) as arguments:
        probes = {"command": partial(rate, len(texts), arguments), "call": call_rate}
        ours, call = in_turn(probes, bench.repeats).values()
    with _labelling(bench, _texts(bench, _LINES)) as arguments:
        probes = {n: partial(rate, _LINES, arguments, "--threads", n) for n in "21"}
        two, one = in_turn(probes, bench.repeats).values()
    return [
        Figure("predict, 250,000 lines", "lines/s", ours, "the Python call", call, at_least=0.7),
        Figure("--threads 2, a million lines", "lines/s", two, "one thread", one, at_least=1.6),
    ]


def memory(bench: Workbench) -> list[Figure]:
    # A new word in each line makes a cache without a bound show.
    texts = [f"{text} ref{number}" for number, text in enumerate(_texts(bench, _LINES))]
    with _labelling(bench, texts) as arguments:
        peak = _peak_megabytes(*arguments)
    floor = _peak_megabytes(sys.executable, "-c", _BARE_RUNTIME)
    return [
        Figure("Peak memory, a million lines", "MB", Spread.of([peak]), at_most=500, floor=floor)
    ]


def _texts(bench: Workbench, count: int) -> list[str]:
    return list(itertools.islice(itertools.cycle(bench.training_part("subj").inputs), count))


@contextmanager
def _labelling(bench: Workbench, texts: list[str]) -> Iterator[list[str | Path]]:
    """Give the command that labels a file of these texts, and check afterwards that it did."""
    with tempfile.TemporaryDirectory(dir=bench.work) as scratch:
        lines, out = Path(scratch, "lines.txt"), Path(scratch, "labels.jsonl")
        lines.write_text("\n".join(texts) + "\n", encoding="utf-8")
        yield [*_COMMAND, bench.folder("capstext", "sst2"), lines, "--out", out]
        with out.open(encoding="utf-8") as file:
            labelled = sum("label" in json.loads(line) for line in file)
    if labelled != len(texts):
        raise RuntimeError(f"capstext predict labelled {labelled:,} of {len(texts):,} lines")


def _peak_megabytes(*command: str | Path) -> float:
    return megabytes_of_max_rss(int(_python(_PEAK_OF_COMMAND, *command)))


def _python(program: str | Path, *arguments: str | Path) -> bytes:
    return subprocess.check_output([sys.executable, "-c", program, *arguments])
