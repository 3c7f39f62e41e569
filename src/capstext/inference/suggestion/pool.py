"""Stream a pool's new texts, or for a slow model a sample of them."""

import heapq
import logging
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.inputs import Input, input_blocks
from capstext.data.known_texts import are_copies, labelled_hashes
from capstext.formats.cells.formulas import guarded
from capstext.inference.pipeline import Pipeline
from capstext.text.fielded import FieldedText

logger = logging.getLogger(__name__)


# An encoder reads this much text in about two minutes, but always twice as many texts as are asked.
_SAMPLED_BYTES = 200_000
_MIN_SAMPLED_PER_CHOSEN = 2
_MIXER = 0x9E3779B97F4A7C15  # odd, so multiplying by it shuffles 64-bit hashes


class PoolText(NamedTuple):
    key: int  # a hash, which its copies share
    place: int
    source: Input
    read: str  # what the model reads of it


def new_texts(pipeline: Pipeline, pool: Iterable[Input]) -> Iterator[PoolText]:
    """Leave out blank texts, and those that the model has learned any label of."""
    unit, bundle, rule = pipeline.unit, pipeline.bundle, pipeline.manifest.rows
    reading = rule.reading() if rule else None
    models = [target.model for target in bundle.targets] or [bundle]
    known = np.concatenate([labelled_hashes(model.network.arrays) for model in models])
    first = 0
    for block in input_blocks(pool):
        texts = read = list(unit.texts(map(unit.example_in, block)))
        corpus = Corpus("classify", texts, [])
        in_a_sheet = Corpus("classify", list(map(_as_in_a_sheet, texts)), [])
        is_known = are_copies(corpus, known) | are_copies(in_a_sheet, known)
        if reading:  # messages that differ only in what is left out are copies
            read = [" ".join(reading.joined(text).split()) for text in texts]
            features = (reading.row_of(text).features for text in texts)
            rows = [FieldedText.of([own], cells) for own, cells in zip(read, features, strict=True)]
            corpus = Corpus("classify", rows, [])
        hashes = corpus.hashes()
        for row in np.flatnonzero(~is_known).tolist():
            if read[row].strip():
                yield PoolText(int(hashes[row]), first + row, block[row], read[row])
        first += len(block)


def _as_in_a_sheet(text: str) -> str:
    """A sheet in CSV has an apostrophe before what a spreadsheet would take for a formula."""
    if isinstance(text, FieldedText):
        return FieldedText.of(list(map(guarded, text.cells)))
    return f"'{text}"


def sample_of(texts: Iterable[PoolText], to_choose: int, seed: int) -> list[PoolText]:
    """Draw as many distinct texts as an encoder reads in good time, whatever the pool's order.

    Each text's hash gives it a random rank, and those that rank highest are kept.
    """
    min_count = _MIN_SAMPLED_PER_CHOSEN * to_choose
    heap: list[tuple[int, int, PoolText]] = []  # each text after its rank and its size
    kept_keys: set[int] = set()
    kept_bytes = 0
    highest_dropped = -1
    seen = 0
    for text in texts:
        seen += 1
        rank = shuffled_hash(text.key ^ seed)
        if text.key in kept_keys or rank <= highest_dropped:
            continue
        size = len(text.read.encode(errors="replace"))
        heapq.heappush(heap, (rank, size, text))
        kept_keys.add(text.key)
        kept_bytes += size
        while kept_bytes > _SAMPLED_BYTES and len(heap) > min_count:
            highest_dropped, size, dropped = heapq.heappop(heap)
            kept_keys.remove(dropped.key)
            kept_bytes -= size
    if highest_dropped >= 0:
        logger.info(
            "This model's encoder is slow, so it reads %s of the %s new texts, drawn at random. "
            "A retrained model draws others.",
            f"{len(heap):,}",
            f"{seen:,}",
        )
    return sorted((text for _, _, text in heap), key=lambda text: text.place)


def shuffled_hash(key: int) -> int:
    """Give a hash a rank that is as good as random, from 0 to 2**64."""
    return key * _MIXER % 2**64


def with_progress(sample: list[PoolText]) -> Iterator[PoolText]:
    def report(done: int) -> None:
        logger.debug("", extra={"progress": ("Reading the pool", done, len(sample), "text")})

    for done, text in enumerate(sample):
        if done % 100 == 0:
            report(done)
        yield text
    if sample:
        report(len(sample))
