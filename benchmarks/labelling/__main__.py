"""Measure `audit`, `suggest` and novelty.

Each finished trial is a line of the results file, and is not run again. After changing capstext,
name a new file with --out.
"""

import argparse
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from benchmarks.datasets import add_data_option
from benchmarks.labelling import costs, next_labels, off_topic, wrong_labels
from benchmarks.labelling.encodings import Bench
from benchmarks.reporting import RESULTS, add_work_option
from benchmarks.trial_log import TrialLog, table

_INTENTS = "banking77-770", "hwu64-640"


class Part(NamedTuple):
    measure: Callable[[Bench, str, str, int], dict[str, float]]
    sets: Sequence[str]
    variants: Sequence[str]
    most_seeds: int | None = None


PARTS = {
    "audit": Part(
        wrong_labels.texts,
        _INTENTS,
        list(map(", ".join, product(wrong_labels.NOISES, ("capstext", "cleanlab")))),
    ),
    "large": Part(
        wrong_labels.beyond_budget,
        ["sst2", "trec", "banking77", "goemotions", "danish"],
        ["random"],
        most_seeds=1,
    ),
    "tags": Part(wrong_labels.tags, ["gd-10"], ["random", "none"]),
    "novelty": Part(off_topic.novelty, _INTENTS, ["few-shot", "fast"]),
    # Novelty does not depend on the seed, which here would only draw other texts.
    "lengths": Part(
        off_topic.lengths,
        _INTENTS,
        list(map(", ".join, product(("few-shot", "fast"), off_topic.TRAINING_SENTENCES))),
        most_seeds=1,
    ),
    "suggest": Part(next_labels.rounds, _INTENTS, ["few-shot, suggest", "few-shot, random"]),
    "costs": Part(
        costs.cost,
        _INTENTS[:1],
        [
            *("audit, 1000", "curve, 1000"),
            *("suggest, fast, 10000", "suggest, fast, 100000", "suggest, few-shot, 100000"),
        ],
        most_seeds=1,
    ),
}


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parse(arguments)
    out = options.out or RESULTS / f"labelling-{options.split}.jsonl"
    bench = Bench(options.data, options.work, options.split)
    done = TrialLog(out)
    for title in options.parts:
        part, cells = PARTS[title], {}
        seeds = range(1, min(options.seeds, part.most_seeds or options.seeds) + 1)
        for name, variant, seed in product(part.sets, part.variants, seeds):
            if (trial := (title, name, variant, seed)) not in done:
                figures = part.measure(bench, name, variant, seed)
                bench.save()
                done.add(trial, figures)
            cells.setdefault((name, variant), []).append(done[trial])
        print(f"{title}: mean ± deviation of {len(seeds)} seed(s)\n\n{table(cells)}\n")


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.labelling", description=__doc__)
    add_data_option(parser)
    add_work_option(parser)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seeds", type=int, default=3, help="how many (default: 3)")
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="default: test")
    parser.add_argument(
        "--out", type=Path, help="default: benchmarks/results/labelling-SPLIT.jsonl"
    )
    return parser.parse_args(arguments)


if __name__ == "__main__":
    main()
