"""For each data set: its labels' descriptions, an unlabelled pool, rows to add, texts to score."""

import csv
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.datasets import SETS, Examples

_FIRST_ROWS = 10  # of each label, which are never drawn to be scored
_POOL = 600
_SCORED = 400  # where no target is set, and for dev


@dataclass(frozen=True)
class Task:
    descriptions: dict[str, str]  # an empty one leaves the label's name to speak for it
    pool: Examples  # its labels serve only to score themes, and to answer `suggest`
    rows: Examples  # labelled, and apart from the pool
    scored: Examples


def spaced(examples: Examples, count: int) -> Examples:
    count = min(count, len(examples))
    return examples.take([k * len(examples) // count for k in range(count)])


def with_majority(task: Task, label: str, share: float = 0.7) -> Task:
    """Thin the pool and the scored texts until one label is this share of each."""

    def thinned(examples: Examples) -> Examples:
        own = [row for row, each in enumerate(examples.labels) if each == label]
        others = [row for row, each in enumerate(examples.labels) if each != label]
        count = min(round(len(own) * (1 - share) / share), len(others))
        kept = [others[k * len(others) // count] for k in range(count)]
        return examples.take(sorted(own + kept))

    return replace(task, pool=thinned(task.pool), scored=thinned(task.scored))


def _task(
    descriptions: dict[str, str], train: Examples, scored: Examples | None, pool_size: int = _POOL
) -> Task:
    """Draw the pool and the rows from `train`, and also the texts to score if none are given."""
    pool = spaced(train, pool_size)
    rest = train.without(pool.inputs)
    if scored is None:
        scored = spaced(rest.without(rest.first_of_each(_FIRST_ROWS).inputs), _SCORED)
    return Task(descriptions, pool, rest.without(scored.inputs), scored)


def _named(labels: list[str]) -> dict[str, str]:
    return dict.fromkeys(sorted(set(labels)), "")


def _table(path: Path, dialect: str = "excel") -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, dialect=dialect))


def _intents(name: str) -> Callable[[Path, str], Task]:
    def read(data: Path, split: str) -> Task:
        data_set = SETS[name]
        rows, pool = data_set.split(data, "dev")
        scored = data_set.split(data, split)[1]  # for dev, the pool itself
        return Task(_named(rows.labels), pool, rows, scored)

    return read


def _sst2(data: Path, split: str) -> Task:
    train, scored = SETS["sst2"].split(data, split)
    descriptions = {
        "0": "a negative film review: it is bad",
        "1": "a positive film review: it is good",
    }
    return _task(descriptions, train, scored if split == "test" else spaced(scored, _SCORED))


def _ag_news(data: Path, split: str) -> Task:
    names = ["world", "sports", "business", "science and technology"]
    rows = _table(data / "ag-news/test.csv")
    whole = Examples(
        [f"{title} {text}" for _, title, text in rows], [names[int(row[0]) - 1] for row in rows]
    )
    cut = len(whole) - 1000
    scored = whole.take(range(cut, len(whole))) if split == "test" else None
    return _task({name: f"{name} news" for name in names}, whole.take(range(cut)), scored)


def _trec(data: Path, split: str) -> Task:
    train, test = SETS["trec"].split(data, "test")
    descriptions = {
        "ABBR": "a question about an abbreviation, or what it stands for",
        "DESC": "a question that asks for a definition, a description or a reason",
        "ENTY": "a question about a thing, such as an animal, a colour or a product",
        "HUM": "a question about a person: who",
        "LOC": "a question about a place: where",
        "NUM": "a question about a number or a date: how many, when",
    }
    return _task(descriptions, train, test if split == "test" else None)


def _tickets(data: Path, split: str) -> Task:
    def read(part: str) -> Examples:
        rows = _table(data / f"tickets/{part}.csv")[1:]
        return Examples([f"{row[1]}\n{row[2]}".strip() for row in rows], [row[5] for row in rows])

    train = read("train")
    scored = spaced(read("test"), _SCORED // 2) if split == "test" else None
    task = _task(_named(train.labels), train, scored, pool_size=_POOL // 2)  # its texts are long
    return replace(task, scored=spaced(task.scored, _SCORED // 2))


def _csabstruct(data: Path, split: str) -> Task:
    def read(part: str) -> Examples:
        lines = (data / f"csabstruct/{part}.jsonl").read_text("utf-8").strip().split("\n")
        abstracts = [json.loads(line) for line in lines]
        return Examples(
            [sentence for each in abstracts for sentence in each["sentences"]],
            [label for each in abstracts for label in each["labels"]],
        )

    descriptions = {
        "background": "background: what is known, and why the problem matters",
        "objective": "objective: in this paper we aim to",
        "method": "method: how the approach works",
        "result": "result: what the experiments show",
        "other": "other: a link, a copyright notice or an acknowledgement",
    }
    return _task(descriptions, read("train"), spaced(read(split), _SCORED))


def _sib200_zh(data: Path, split: str) -> Task:
    train, scored = SETS["sib200-zh"].split(data, split)
    return _task(_named(train.labels), train, scored)


TASKS = {
    "banking77": _intents("banking77-770"),
    "hwu64": _intents("hwu64-640"),
    "sst2": _sst2,
    "ag-news": _ag_news,
    "trec": _trec,
    "tickets": _tickets,
    "csabstruct": _csabstruct,
    "sib200-zh": _sib200_zh,
}
