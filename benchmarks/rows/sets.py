"""The sets of rows, as records with the columns that their files have."""

import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Rows = list[dict[str, str]]
Split = Literal["dev", "test"]
Metric = Literal["accuracy", "spearman", "pearson"]

_ROWS = 1000
_TICKETS = 700


@dataclass(frozen=True, kw_only=True)
class RowSet:
    read: Callable[[Path, Split], tuple[Rows, Rows]]  # the rows to train on, and those to score
    fields: tuple[str, ...]
    targets: tuple[str, ...]
    features: tuple[str, ...] = ()
    metric: Metric = "accuracy"
    names_fields: bool = False  # whether capstext is told them, as a user would to read only some


def _records(path: Path, names: Sequence[str] | None = None, separator: str = ",") -> Rows:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, names, delimiter=separator))


def _spaced(rows: Rows) -> Rows:
    count = min(_ROWS, len(rows))
    return [rows[k * len(rows) // count] for k in range(count)]


def _sick(data: Path, split: Split) -> tuple[Rows, Rows]:
    names = "train", "trial" if split == "dev" else "test_annotated"
    train, scored = (_records(data / f"sick/SICK_{name}.txt", separator="\t") for name in names)
    return _spaced(train), _spaced(scored)


def _stsb(data: Path, split: Split) -> tuple[Rows, Rows]:
    columns = "sentence1", "sentence2", "score"
    train, scored = (
        _records(data / f"stsb/stsb-en-{name}.csv", columns) for name in ("train", split)
    )
    return _spaced(train), _spaced(scored)


def _emobank(data: Path, split: Split) -> tuple[Rows, Rows]:
    rows = _records(data / "emobank/emobank.csv")
    train, scored = ([row for row in rows if row["split"] == name] for name in ("train", split))
    return _spaced(train), _spaced(scored)


def _tickets(data: Path, split: Split) -> tuple[Rows, Rows]:
    rows = _records(data / "tickets/train.csv")
    return rows[:_TICKETS], rows[-_ROWS:] if split == "dev" else _records(data / "tickets/test.csv")


def _news(data: Path, split: Split) -> tuple[Rows, Rows]:
    (path,) = (data / "ag-news").glob("*.csv")
    rows = _records(path, ("class", "title", "description"))
    scored = rows[-_ROWS:] if split == "test" else rows[-2 * _ROWS : -_ROWS]
    return _spaced(rows[: -2 * _ROWS]), scored


def _of_tickets(*targets: str) -> RowSet:
    return RowSet(
        read=_tickets, fields=("subject", "body"), features=("customer_tier",), targets=targets
    )


SETS = {
    "sick": RowSet(
        read=_sick, fields=("sentence_A", "sentence_B"), targets=("entailment_judgment",)
    ),
    "stsb": RowSet(
        read=_stsb, fields=("sentence1", "sentence2"), targets=("score",), metric="spearman"
    ),
    "emobank": RowSet(read=_emobank, fields=("text",), targets=("V",), metric="pearson"),
    "tickets": _of_tickets("queue", "priority"),
    "tickets-queue": _of_tickets("queue"),
    "tickets-priority": _of_tickets("priority"),
    "ag-news": RowSet(read=_news, fields=("title", "description"), targets=("class",)),
    "ag-news-title": RowSet(read=_news, fields=("title",), targets=("class",), names_fields=True),
    "ag-news-description": RowSet(
        read=_news, fields=("description",), targets=("class",), names_fields=True
    ),
}
