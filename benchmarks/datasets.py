"""The public data sets, parsed here so that no system is scored through its own reader."""

import argparse
import csv
import itertools
import json
import os
import random
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

FOLDS = 10
RARE_SHARE = 0.02

_COMMENT = re.compile(r"# [\w.]+( id)? = ")


@dataclass(frozen=True)
class Examples:
    """Texts and their labels, sets of labels or marked spans, or token lists and tag lists."""

    inputs: list[Any]
    labels: list[Any]

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: Sequence[int]) -> "Examples":
        return Examples([self.inputs[row] for row in rows], [self.labels[row] for row in rows])

    def without(self, texts: Iterable[str]) -> "Examples":
        """Letter case, spacing and punctuation make no difference."""

        def letters(text: str) -> str:
            return "".join(filter(str.isalnum, text.casefold()))

        barred = set(map(letters, texts))
        return self.take([n for n, text in enumerate(self.inputs) if letters(text) not in barred])

    def in_folds(self, folds: Container[int]) -> "Examples":
        """Within each class, in file order, example k is in fold k mod 10."""
        seen: Counter[str] = Counter()
        rows = []
        for row, label in enumerate(self.labels):
            kind = label if isinstance(label, str) else ""  # marked spans have no classes
            if seen[kind] % FOLDS in folds:
                rows.append(row)
            seen[kind] += 1
        return self.take(rows)

    def first_of_each(self, count: int) -> "Examples":
        """Keep the first examples of each label."""
        ranks: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)
        return self.take([row for row, x in enumerate(self.labels) if next(ranks[x]) < count])

    def spaced(self, count: int) -> "Examples":
        """Keep this many rows, at even distances through the file."""
        count = min(count, len(self))
        return self.take([k * len(self) // count for k in range(count)])

    def with_rare(self, label: str, share: float) -> "Examples":
        """Keep all the other labels' rows, and so few of this one's that they make this share."""
        own = [row for row, each in enumerate(self.labels) if each == label]
        count = round(share / (1 - share) * (len(self) - len(own)))
        dropped = set(own) - {own[k * len(own) // count] for k in range(count)}
        return self.take([row for row in range(len(self)) if row not in dropped])

    def f1_scores(self, predicted: Sequence[Any], task: str) -> dict[str, float]:
        """By scikit-learn and seqeval, for the sets whose accuracy says little."""
        if task == "marked spans":
            pairs = list(zip(self.labels, predicted, strict=True))
            right = sum(len(true & found) for true, found in pairs)
            return {"span_f1": 2 * right / sum(len(true) + len(found) for true, found in pairs)}
        if task == "spans":
            from seqeval.metrics import f1_score as span_f1

            return {"span_f1": float(span_f1(self.labels, predicted))}
        if task != "label sets":
            return {}
        from sklearn.metrics import f1_score
        from sklearn.preprocessing import MultiLabelBinarizer

        sides = list(
            map(MultiLabelBinarizer().fit(self.labels).transform, (self.labels, predicted))
        )
        return {f"{kind}_f1": float(f1_score(*sides, average=kind)) for kind in ("micro", "macro")}

    def accuracy(self, predicted: Sequence[Any]) -> float:
        """The share of texts, or of tokens, that got the right label."""
        pairs = list(zip(self.labels, predicted, strict=True))
        if isinstance(self.labels[0], frozenset):
            pairs = [(labels, frozenset(guesses)) for labels, guesses in pairs]
        if isinstance(self.labels[0], list):
            pairs = [pair for tags, guesses in pairs for pair in zip(tags, guesses, strict=True)]
        return sum(bool(label == guess) for label, guess in pairs) / len(pairs)


@dataclass(frozen=True)
class DataSet:
    task: str
    target: float | None  # the test accuracy that capstext aims for, in percent
    train: str
    dev: str | None = None
    test: str | None = None  # without one, fold 0 is the test set
    encoding: str = "utf-8"
    cut_from: str | None = None  # the set whose training sentences these are phrases of
    per_label: int | None = None  # train on only this many of each label's first rows
    pool: str | None = None  # the whole training set, whose other rows serve as unlabelled text
    columns: tuple[str | int, str | int] | None = None  # of the text and the label, if unusual
    rows: int | None = None  # train on only this many
    scored_rows: int | None = None  # score only this many
    takes_first: bool = False  # whether those are the file's first rows, or else spaced ones
    rare: str | None = None  # the label that is thinned out, to `RARE_SHARE` of the training rows

    def split(self, data: Path, split: str) -> tuple[Examples, Examples]:
        """The examples to train on and those to score. For "dev", neither holds test data."""
        train, scored = self._whole_split(data, split)
        if self.rare:
            train = train.with_rare(self.rare, RARE_SHARE)
        return self._sample(train, self.rows), self._sample(scored, self.scored_rows)

    def _sample(self, examples: Examples, count: int | None) -> Examples:
        if count is None:
            return examples
        return (
            examples.take(range(len(examples))[:count])
            if self.takes_first
            else examples.spaced(count)
        )

    def _whole_split(self, data: Path, split: str) -> tuple[Examples, Examples]:
        train = whole = self.read(data / self.train)
        if self.per_label:
            train = whole.first_of_each(self.per_label)
        if self.cut_from:
            others = (self.read(data / name) for name in (self.dev, self.test) if name)
            train = train.without(text for each in others for text in each.inputs)
        if scored := self.test if split == "test" else self.dev:
            return train, self.read(data / scored)
        if self.per_label:
            return train, whole.without(train.inputs).in_folds({0})
        fold = 1 if split == "dev" and self.test is None else 0
        return train.in_folds(range(fold + 1, FOLDS)), train.in_folds({fold})

    def unlabelled(self, data: Path, count: int) -> list[str]:
        """Draw texts of the whole training set that are in none of this set's own parts."""
        own = [self.split(data, "dev")[n].inputs for n in (0, 1)]
        others = self.read(data / (self.pool or self.train)).without(own[0] + own[1]).inputs
        return random.Random(0).sample(others, min(count, len(others)))

    def read(self, path: Path) -> Examples:
        if path.is_dir():
            names = "seq.in", "label"
            return Examples(*((path / x).read_text("utf-8").strip("\n").split("\n") for x in names))
        if path.suffix == ".zip":  # a folder for each label
            with zipfile.ZipFile(path) as archive:
                files = sorted(name for name in archive.namelist() if name.endswith(".txt"))
                documents = [archive.read(name).decode(self.encoding) for name in files]
            return Examples(documents, [name.split("/")[-2] for name in files])
        if self.task == "label sets":
            with path.open(encoding=self.encoding, newline="") as file:
                texts, labels, _ = zip(*csv.reader(file, dialect="excel-tab"), strict=True)
            return Examples(list(texts), [frozenset(ids.split(",")) for ids in labels])
        if path.suffix == ".jsonl":
            return self._read_records(path)
        if path.suffix in (".csv", ".tsv") and self.task != "spans":
            return self._read_table(path)
        # Not splitlines(), which also breaks at characters that occur inside sentences.
        text = path.read_text(encoding=self.encoding).strip("\n")
        if self.task in ("tag", "spans"):
            return self._read_sentences(text)
        lines = [line.partition(" ") for line in text.split("\n")]
        coarse_labels = [label.partition(":")[0] for label, _, _ in lines]
        return Examples([sentence.strip() for _, _, sentence in lines], coarse_labels)

    def _read_records(self, path: Path) -> Examples:
        records = [json.loads(line) for line in path.read_bytes().splitlines()]
        if self.task == "marked spans":
            spans = [frozenset(map(tuple, record["label"])) for record in records]
            return Examples([record["text"] for record in records], spans)
        return Examples(
            [sentence for record in records for sentence in record["sentences"]],
            [label for record in records for label in record["labels"]],
        )

    def _read_table(self, path: Path) -> Examples:
        with path.open(encoding=self.encoding, newline="") as file:
            rows = list(csv.reader(file, dialect="excel" if path.suffix == ".csv" else "excel-tab"))
        usual = ("text", "category") if "text" in rows[0] else ("sentence", "label")
        text, label = self.columns or usual
        if isinstance(text, str) or isinstance(label, str):
            header = rows.pop(0)
            text, label = header.index(str(text)), header.index(str(label))
        return Examples([row[text] for row in rows], [row[label] for row in rows])

    def _read_sentences(self, text: str) -> Examples:
        word, tag = map(int, self.columns or (0, -1))
        inputs, labels = [], []
        for part in re.split(r"\n(?:\t?\n)+", text.rstrip("\t\n")):
            lines = (line for line in part.split("\n") if not _COMMENT.match(line))
            rows = [re.split("[ \t]", line) for line in lines]
            inputs.append([fields[word] for fields in rows])
            labels.append([fields[tag] for fields in rows])
        return Examples(inputs, labels)


def _treebank(language: str, percent: int, target: float) -> DataSet:
    files = (f"{language}/{name}.txt" for name in (f"train_{percent}", "dev", "test"))
    return DataSet("tag", target, *files)


def _ten_of_each(name: str, target: float, pool: str) -> DataSet:
    files = (f"few-shot/{name}/{part}" for part in ("train_10", "valid", "test"))
    return DataSet("few labels", target, *files, pool=pool)


def _sst2_with(per_label: int, target: float | None = None) -> DataSet:
    files = (f"sst2/stsa.binary.{part}" for part in ("train", "dev", "test"))
    return DataSet("few labels", target, *files, per_label=per_label)


def _trec_with(per_label: int, target: float | None = None) -> DataSet:
    files = "trec/TREC.train", None, "trec/TREC.test"
    return DataSet("few labels", target, *files, "cp1252", per_label=per_label)


SETS = {
    "banking77-770": _ten_of_each("banking77", 87.5, "banking77/train.csv"),
    "hwu64-640": _ten_of_each("hwu64", 85.5, "few-shot/hwu64/train"),
    "sst2-200": _sst2_with(100, 88.5),
    "trec-300": _trec_with(50, 87.5),
    # Few enough for SetFit's default training on a CPU. Its own examples take eight of each label.
    "sst2-16": _sst2_with(8),
    "sst2-64": _sst2_with(32),
    "trec-48": _trec_with(8),
    "trec-96": _trec_with(16),
    "mr": DataSet("classify", 80.0, "mr/rt-polarity.all", encoding="cp1252"),
    "trec": DataSet("classify", 92.0, "trec/TREC.train", test="trec/TREC.test", encoding="cp1252"),
    "sst2": DataSet(
        "classify", 84.5, "sst2/stsa.binary.train", "sst2/stsa.binary.dev", "sst2/stsa.binary.test"
    ),
    "sst2-phrases": DataSet(
        "classify",
        None,
        "sst2/glue-phrases.train.tsv",
        "sst2/stsa.binary.dev",
        "sst2/stsa.binary.test",
        cut_from="sst2",
    ),
    "subj": DataSet("classify", 93.5, "subj/subj.all", encoding="cp1252"),
    "mpqa": DataSet("classify", 89.0, "mpqa/mpqa.all", encoding="cp1252"),
    "reviews": DataSet("classify", None, "reviews/movie_reviews.zip"),
    "banking77": DataSet("classify", None, "banking77/train.csv", test="banking77/test.csv"),
    "sib200-zh": DataSet(
        "classify", None, "sib200-zh/train.tsv", "sib200-zh/dev.tsv", "sib200-zh/test.tsv"
    ),
    "goemotions": DataSet(
        "label sets", None, *(f"goemotions/{part}.tsv" for part in ("train", "dev", "test"))
    ),
    "gd-1": _treebank("gd", 1, 36.0),
    "gd-10": _treebank("gd", 10, 74.0),
    "gd-100": _treebank("gd", 100, 92.2),
    "es-1": _treebank("es", 1, 91.0),
    "es-10": _treebank("es", 10, 96.3),
    "wnut17": DataSet(
        "spans",
        None,
        "wnut17/wnut17train.conll",
        "wnut17/emerging.dev.conll",
        "wnut17/emerging.test.annotated",
    ),
    "danish": DataSet(
        "spans",
        None,
        *(f"uner-danish/da_ddt-ud-{part}.iob2" for part in ("train", "dev", "test")),
        columns=(1, 2),
    ),
    "bc5cdr": DataSet(
        "spans",
        None,
        *(f"bc5cdr/{x}.tsv" for x in ("train", "devel", "test")),
        scored_rows=1000,
        takes_first=True,
    ),
    "orders": DataSet("marked spans", None, "orders/train.jsonl", test="orders/test.jsonl"),
    "csabstruct": DataSet(
        "classify",
        None,
        *(f"csabstruct/{part}.jsonl" for part in ("train", "dev", "test")),
        scored_rows=1000,
    ),
    "indonesian": DataSet(
        "classify",
        None,
        *(f"smsa/{part}_preprocess.tsv" for part in ("train", "valid", "test")),
        columns=(0, 1),
    ),
    "hausa": DataSet(
        "classify",
        None,
        *(f"hausa/{part}.tsv" for part in ("train", "dev", "test")),
        columns=("tweet", "label"),
        scored_rows=1000,
    ),
    "tickets": DataSet(
        "classify",
        None,
        "tickets/train.csv",
        test="tickets/test.csv",
        columns=("body", "queue"),
        scored_rows=400,
        takes_first=True,
    ),
}
SETS["subj-rare"] = replace(SETS["subj"], target=None, rare="1")


def add_data_option(parser: argparse.ArgumentParser) -> None:
    def folder(name: str) -> Path:
        if not Path(name).is_dir():
            raise argparse.ArgumentTypeError(f"{name} is not a folder; name the data sets' folder")
        return Path(name)

    parser.add_argument(
        "--data",
        type=folder,
        default=os.environ.get("CAPSTEXT_DATA", "../shared/data"),
        help="the folder of public data sets (default: $CAPSTEXT_DATA, else ../shared/data)",
    )
