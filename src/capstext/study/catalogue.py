"""Published data sets, by name."""

import csv
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from capstext.data.corpus import Corpus
from capstext.data.labels import ExampleAnswer, sorted_set
from capstext.study.downloads import find_file, published


class DataSet(NamedTuple):
    train: Corpus
    dev: Corpus | None = None
    test: Corpus | None = None
    total: int | None = None  # of the whole training set, if `train` is only its beginning


def _labelled_lines(path: Path) -> Corpus:
    """Read `LABEL text` or TREC's `COARSE:fine text`. Empty texts stay, since folds count rows."""
    encoding = "utf-8" if path.name.startswith("stsa") else "cp1252"
    # Not splitlines(), which also breaks at characters that stand inside these sentences.
    rows = [line.partition(" ") for line in path.read_text(encoding).strip("\n").split("\n")]
    texts = [text.strip() for _, _, text in rows]
    return Corpus("classify", texts, [label.partition(":")[0] for label, _, _ in rows])


def _phrases(path: Path) -> Corpus:
    """Read a header, then `text<TAB>label`."""
    _, *rows = (line.split("\t") for line in path.read_text("utf-8").strip("\n").split("\n"))
    return Corpus("classify", [text.strip() for text, _ in rows], [label for _, label in rows])


def _tagged_lines(path: Path) -> Corpus:
    """Read a line for each word, with its tag last, and an empty line after each sentence."""
    blocks = path.read_text("utf-8").strip("\n").split("\n\n")
    rows = [[line.split(" ") for line in block.split("\n")] for block in blocks]
    tags: list[ExampleAnswer] = [[fields[-1] for fields in sentence] for sentence in rows]
    return Corpus("tag", [[fields[0] for fields in sentence] for sentence in rows], tags)


def _intents(path: Path) -> Corpus:
    """Read a CSV file of `text,category`."""
    with path.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    return Corpus("classify", [text for text, _ in rows], [label for _, label in rows])


def _parallel_lines(*paths: Path) -> Corpus:
    """Read a file of texts, and one with each line's label."""
    texts, labels = (path.read_text("utf-8").strip("\n").split("\n") for path in paths)
    return Corpus("classify", texts, list(labels))


def _emotions(path: Path) -> Corpus:
    """Read `text<TAB>label,label<TAB>id`."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file, dialect="excel-tab"))
    return Corpus("classify", [r[0] for r in rows], [sorted_set(r[1].split(",")) for r in rows])


def _reviews(path: Path) -> Corpus:
    """Read an archive with a folder for each label, in the order of the files' names."""
    with zipfile.ZipFile(path) as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".txt"))
        texts = [archive.read(name).decode("cp1252") for name in names]
    return Corpus("classify", texts, [name.split("/")[-2] for name in names])


_SST2_HELD_OUT = "sst2/stsa.binary.dev", "sst2/stsa.binary.test"
_HWU64 = "few-shot/hwu64/{0}/seq.in few-shot/hwu64/{0}/label"
_FILES: dict[str, tuple[str, str | None, str | None]] = {  # train, dev and test
    "mr": ("mr/rt-polarity.all", None, None),
    "trec": ("trec/TREC.train", None, "trec/TREC.test"),
    "sst2": ("sst2/stsa.binary.train", *_SST2_HELD_OUT),
    "sst2-phrases": ("sst2/glue-phrases.train.tsv", *_SST2_HELD_OUT),
    "subj": ("subj/subj.all", None, None),
    "mpqa": ("mpqa/mpqa.all", None, None),
    "gd": ("gd/train_100.txt", "gd/dev.txt", "gd/test.txt"),
    "es": ("es/train_{}.txt", "es/dev.txt", "es/test.txt"),
    "banking77": ("banking77/train.csv", None, "banking77/test.csv"),
    "hwu64": (_HWU64.format("train"), _HWU64.format("valid"), _HWU64.format("test")),
    "goemotions": ("goemotions/train.tsv", "goemotions/dev.tsv", "goemotions/test.tsv"),
    "reviews": ("reviews/movie_reviews.zip", None, None),
}
_READERS: dict[str, Callable[..., Corpus]] = {  # by the set's name, or else the suffix
    "banking77": _intents,
    "hwu64": _parallel_lines,
    "goemotions": _emotions,
    "reviews": _reviews,
    ".txt": _tagged_lines,
    ".tsv": _phrases,
}
_SPANISH_PARTITIONS, _SPANISH_SENTENCES = (1, 10, 50, 100), 14_305

NAMES = tuple(_FILES)


def partition(name: str, percent: float) -> int:
    """Name the smallest published beginning of the training set that holds its first `percent`."""
    return min(p for p in _SPANISH_PARTITIONS if p >= percent) if name == "es" else 100


def read_named(name: str, partition: int, folder: Path | None) -> DataSet:
    def read(files: str) -> Corpus:
        paths = [find_file(published(file), folder) for file in files.format(partition).split()]
        reader = _READERS.get(name) or _READERS.get(paths[0].suffix, _labelled_lines)
        return reader(*paths)

    train_file, *held_out = _FILES[name]
    train = read(train_file)
    dev, test = (read(file) if file else None for file in held_out)
    if name == "sst2-phrases":
        train = _without_texts_of(train, dev, test)
    return DataSet(train, dev, test, _SPANISH_SENTENCES if partition < 100 else None)


def _without_texts_of(corpus: Corpus, *others: Corpus | None) -> Corpus:
    def keys(texts: Corpus | None) -> list[str]:
        assert texts
        return [re.sub(r"-[lr]rb-|\W", "", text.lower()) for text in texts.texts()]

    banned = {key for other in others for key in keys(other)}
    return corpus.select(row for row, key in enumerate(keys(corpus)) if key not in banned)
