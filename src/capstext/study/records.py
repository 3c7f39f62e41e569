"""One JSON file for each finished trial."""

import hashlib
import json
import logging
import os
from base64 import b64decode, b64encode
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Self
from zlib import compress, decompress

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from capstext.config import Config
from capstext.errors import CapstextError
from capstext.storage.atomic_write import atomic_write
from capstext.storage.manifest import Epoch
from capstext.version import __version__

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1


class Ranking(BaseModel, frozen=True):
    """How faithful a ranking of words is, and what it costs. Both are means over the texts."""

    fall: float  # of the predicted label's probability, without the top three words
    cpu_seconds: float


class PartScores(BaseModel, frozen=True):
    """Precision, recall and F1 are means over the labels."""

    count: int
    accuracy: float
    precision: float
    recall: float
    f1: float
    prediction_seconds: float
    right: str  # a bit per text or word, deflated, in base 64
    shuffled_accuracy: float | None = None
    mistyped_accuracy: float | None = None
    micro_f1: float | None = None  # if the evaluation has one
    rankings: dict[str, Ranking] | None = None

    @staticmethod
    def pack(right: NDArray[np.bool_]) -> str:
        return b64encode(compress(np.packbits(right).tobytes())).decode()

    def unpacked(self) -> NDArray[np.uint8]:
        packed = np.frombuffer(decompress(b64decode(self.right)), np.uint8)
        return np.unpackbits(packed)[: self.count]


class TrialRecord(BaseModel, frozen=True):
    """What was asked for, and once the trial has run, its scores or its error."""

    format_version: int = FORMAT_VERSION
    data: str
    fold: int | None
    fraction: float
    data_hash: str
    words_hash: str  # of the pretrained vectors and synonyms
    config: Config
    error: str | None = None
    dev: PartScores | None = None
    test: PartScores | None = None
    leaks_copies: bool = False  # whether it trained on copies of dev and test texts
    leaking_test: PartScores | None = None  # of the epoch that did best on the test data
    leaking_accuracies: tuple[float, ...] = ()  # on the test data, after each epoch
    label_vector: str | None = None  # how a label's examples were pooled, in that protocol
    training_seconds: float | None = None
    cpu_seconds: float | None = None  # of training
    history: tuple[Epoch, ...] = ()
    environment: dict[str, str] = {}

    @property
    def identity(self) -> str:
        """Hash what a trial learns, whatever its study or files are called.

        It is never stored, so a record still matches after a release has added a setting.
        """
        paths = {"vectors", "wordnet", "encoder"}  # `words_hash` stands for what they hold
        settings = self.config.model_dump(exclude=paths | {"holdout", "refit"})
        content = json.dumps([self.data_hash, self.words_hash, settings], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()

    def failed(self, error: str) -> Self:
        return self.model_copy(update={"error": error})


@cache
def code_version() -> str:
    """Return the release and a hash of the source, since code also changes between releases."""
    sources = sorted(path.read_text("utf-8") for path in Path(__file__).parents[1].rglob("*.py"))
    return f"{__version__}+{hashlib.sha256(''.join(sources).encode()).hexdigest()[:12]}"


def read_records(folder: Path) -> dict[str, TrialRecord]:
    """Read the successful trials, by identity."""
    records = {}
    for path in sorted(folder.glob("*.json"), key=os.path.getmtime):
        try:
            content = json.loads(path.read_bytes())
            if content["format_version"] > FORMAT_VERSION:
                raise CapstextError(f"{path} is from a newer capstext. Upgrade to read it.")
            record = TrialRecord.model_validate(content)
        except (OSError, ValueError, LookupError, TypeError):
            logger.warning("%s is not a readable record, and is ignored.", path)
            continue
        if record.error is None:
            records[record.identity] = record
    return records


def write_record(record: TrialRecord, folder: Path, *, replaces: bool = False) -> None:
    """Write a record, which perhaps `replaces` one that an earlier release named differently."""
    name = "".join(c if c.isascii() and c.isalnum() else "_" for c in record.data[-40:])
    leaking = "leaking-" if record.leaks_copies else ""
    stem = f"{name}-{leaking}{record.label_vector or record.config.arch}"
    path = folder / f"{stem}-{record.identity[:16]}.json"
    with atomic_write(path, None) as file:
        file.write(record.model_dump_json(indent=1).encode() + b"\n")
    if not replaces:
        return
    for other in set(folder.glob(f"{stem}-*.json")) - {path}:
        with suppress(OSError, ValueError):
            if TrialRecord.model_validate_json(other.read_bytes()).identity == record.identity:
                other.unlink()
