"""Measure annotation from raw text, print the figures, and record them by name."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.datasets import add_data_option
from benchmarks.reporting import RESULTS, add_work_option, environment
from benchmarks.treebanks import accuracy, costs, multext
from benchmarks.treebanks.models import TREEBANKS, Models

# Its networks and tables have their default sizes, so more training would not make it quicker.
_TIMED_PEER = "udpipe:epochs=1,tagger=1,parser=1"


def figures(models: Models, options: argparse.Namespace) -> Iterator[tuple[str, dict[str, Any]]]:
    if "accuracy" in options.parts:
        for language in options.sets:
            for system in options.systems:
                name = f"{language} {options.split}, {system}"
                yield name, accuracy.score(models, language, system, options.split)
    if "speed" in options.parts:
        for language in options.sets:
            yield f"{language} speed", costs.annotation(models, language, _TIMED_PEER)
    if "training" in options.parts:
        yield "training", costs.training(models)
    if "memory" in options.parts:
        for size in options.megabytes:
            yield f"memory, {size} MB", costs.memory(models, size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["accuracy", "speed", "training", "memory"])
    languages = [*TREEBANKS, *multext.LANGUAGES]
    parser.add_argument("--sets", nargs="+", choices=languages, default=list(TREEBANKS))
    parser.add_argument(
        "--multext",
        type=Path,
        default=Path.home() / "nltk_data" / "corpora" / "mte_teip5",
        help="the folder of MULTEXT-East (default: %(default)s)",
    )
    parser.add_argument(
        "--systems", nargs="+", default=["fast"], help="such as fast:column=upos or udpipe"
    )
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--megabytes", nargs="+", type=int, default=[10, 30, 100])
    parser.add_argument("--out", type=Path, default=RESULTS / "treebanks.json")
    add_data_option(parser)
    add_work_option(parser)
    options = parser.parse_args()
    if "accuracy" in options.parts and options.split == "dev" and "zh" in options.sets:
        parser.error("Chinese is trained on its dev file; leave it out of --sets")
    (work := options.work / "treebanks").mkdir(parents=True, exist_ok=True)
    for name, found in figures(Models(options.data, work, options.multext), options):
        print(f"{name}: {', '.join(f'{key} {value}' for key, value in found.items())}", flush=True)
        records = json.loads(options.out.read_text()) if options.out.exists() else {}
        records[name] = found | environment()
        lines = (f"{json.dumps(key)}: {json.dumps(each)}" for key, each in sorted(records.items()))
        options.out.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
