"""Choose the texts that are most worth labelling next."""

import heapq
import logging
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from capstext.data.checks import blocks
from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.data.inputs import Input, input_blocks
from capstext.data.known_texts import are_copies
from capstext.data.values import plain
from capstext.errors import CapstextError
from capstext.inference.pipeline import Pipeline
from capstext.outputs.output import Fields
from capstext.outputs.scores import Scores
from capstext.scoring.text_vectors import (
    WordCounts,
    Words,
    small_blocks,
    text_vectors,
    unit_parts,
)
from capstext.text.bags import Floats

logger = logging.getLogger(__name__)

MAX_COUNT = 5000
_SHORTLIST = 6  # times as many as are chosen
_CHOSEN_AT_ONCE = 500  # the memory for a choice grows with the square of this
_FAMILIARITY_POWER = 40  # a text's worth falls by an eighth at a novelty of 0.95, and to nil at 1
# An encoder reads this much text in about two minutes, but always twice as many texts as are asked.
_SAMPLED_BYTES, _LEAST_SAMPLED = 200_000, 2
_MIXER = 0x9E3779B97F4A7C15  # odd, so multiplying by it shuffles 64-bit hashes


class Choice(NamedTuple):
    source: Input
    place: int  # among the pool's texts, from 0
    fields: Fields  # as `predict` gives them
    file: str | None  # if the pool has several
    row: int


class _Candidate(NamedTuple):
    worth: float
    place: int
    source: Input
    vector: Floats


_Fresh = tuple[int, int, Input]  # a text's hash, its place in the pool, and the text


def choose(pipeline: Pipeline, pool: Iterable[Input], count: Any) -> list[Choice]:
    """Choose texts that the model is unsure of, that differ, and that are on its topics.

    The pool is read once, and only a shortlist of it is kept in memory. The best come first.
    """
    if type(count := plain(count)) is not int or not 0 < count <= MAX_COUNT:
        raise CapstextError(f"The count must be from 1 to {MAX_COUNT:,}, not {count!r}.")
    fresh: Iterable[_Fresh] = _fresh(pipeline, pool)
    if pipeline.scorer.transformer:
        fresh = _with_progress(_sample(fresh, _LEAST_SAMPLED * count, pipeline.manifest.examples))
    waiting, chosen = _shortlist(pipeline, fresh, _SHORTLIST * count), list[_Candidate]()
    if not waiting:
        raise CapstextError(
            "The pool is blank, or holds no text that the model has not learned from already. "
            "Name one with new, unlabelled texts."
        )
    while waiting and (wanted := min(count - len(chosen), _CHOSEN_AT_ONCE)):
        picks = _covering(waiting[: _SHORTLIST * wanted], wanted)
        chosen += [waiting[pick] for pick in picks]
        waiting = [waiting[place] for place in np.delete(np.arange(len(waiting)), picks)]
    if len(chosen) < count:
        logger.warning("Only %d of the pool's texts are new, and differ.", len(chosen))
    fields = pipeline.annotate([each.source for each in chosen])
    parts = getattr(pool, "parts", [])  # of an opened folder, known now that it has been read
    pairs = zip(chosen, fields, strict=True)
    return [Choice(each.source, each.place, own, *_where(each, parts)) for each, own in pairs]


def entry_of(pipeline: Pipeline, choice: Choice) -> Entry:
    """Describe a choice, as `suggest` prints it."""
    source, (suggested, confidence) = choice.source, pipeline.output.summary(choice.fields)
    return Entry(
        **({"file": choice.file} if choice.file else {}),
        row=choice.row,
        text=source.text or " ".join(source.tokens),
        suggested=suggested,
        confidence=confidence,
        index=choice.place,
        **({"tokens": source.tokens} if source.tokens else {}),
    )


def _where(chosen: _Candidate, parts: list[tuple[int, str]]) -> tuple[str | None, int]:
    """Return a text's file and its row in that, where `parts` are those of a joined table."""
    source, row = chosen.source, chosen.source.row or chosen.place + 1
    if not parts:
        return source.place.document if source.place else None, row
    before, file = parts[bisect_left(parts, (row, "")) - 1]
    return file, row - before


def _fresh(pipeline: Pipeline, pool: Iterable[Input]) -> Iterator[_Fresh]:
    """Leave out blank texts, and those whose labels the model was trained on."""
    unit, arrays, first = pipeline.unit, pipeline.bundle.network.arrays, 0
    known = arrays["text_hashes"]
    known = np.setdiff1d(known, arrays.get("unlabelled_hashes", known[:0]))
    for block in input_blocks(pool):
        texts = list(unit.texts(map(unit.example_in, block)))
        corpus = Corpus("classify", texts, [])
        hashes = corpus.hashes()
        # A sheet in CSV has an apostrophe before what a spreadsheet would take for a formula.
        guarded = Corpus("classify", [f"'{text}" for text in texts], [])
        is_known = are_copies(corpus, known) | are_copies(guarded, known)
        for row in np.flatnonzero(~is_known).tolist():
            if texts[row].strip():
                yield int(hashes[row]), first + row, block[row]
        first += len(block)


def _sample(fresh: Iterable[_Fresh], least: int, seed: int) -> list[_Fresh]:
    """Draw as many distinct texts as an encoder reads in good time, whatever the pool's order."""
    heap: list[tuple[int, int, _Fresh]] = []
    held, total, seen, bar = set[int](), 0, 0, -1
    for each in fresh:
        key, _, source = each
        seen += 1
        if key in held or (rank := (key ^ seed) * _MIXER % 2**64) <= bar:
            continue
        size = len((source.text or " ".join(source.tokens)).encode(errors="replace"))
        heapq.heappush(heap, (rank, size, each))
        held.add(key)
        total += size
        while total > _SAMPLED_BYTES and len(heap) > least:
            bar, size, dropped = heapq.heappop(heap)
            held.remove(dropped[0])
            total -= size
    if bar >= 0:
        logger.info(
            "This model's encoder is slow, so it reads %s of the %s new texts, drawn at random. "
            "A retrained model draws others.",
            *(f"{count:,}" for count in (len(heap), seen)),
        )
    return sorted((each for *_, each in heap), key=lambda each: each[1])


def _with_progress(sample: list[_Fresh]) -> Iterator[_Fresh]:
    for done, each in enumerate([*sample, None] if sample else []):
        if each is None or not done % 100:
            logger.debug("", extra={"progress": ("Reading the pool", done, len(sample), "text")})
        if each:
            yield each


def _shortlist(pipeline: Pipeline, fresh: Iterable[_Fresh], most: int) -> list[_Candidate]:
    """Keep the distinct texts that are worth most on their own, the best first."""
    unit, scorer, output = pipeline.unit, pipeline.scorer, pipeline.output
    novelty, kept, bar = pipeline.novelty, dict[int, _Candidate](), -1.0

    def example_in(each: _Fresh) -> Any:
        return unit.example_in(each[2])

    def words_of(block: list[_Fresh]) -> Words:
        return Words.of(unit.chunks(map(example_in, block)), scorer.featuriser)

    fresh = iter(fresh)
    head = [] if novelty else next(blocks(fresh, lambda each: len("".join(example_in(each)))), [])
    counts = novelty.index.counts if novelty else WordCounts.of(words_of(head))
    for block in small_blocks(chain(head, fresh), example_in):
        examples, words = list(map(example_in, block)), words_of(block)
        sharing = scorer.remembering_states()
        vectors = text_vectors(words, scorer.featuriser, sharing.transformer, counts)
        scores = Scores.join(sharing.score(examples))
        worths = output.uncertainty(output.probabilities(scores), scores.sizes)
        if novelty:  # the small rest keeps an order among texts that are all off topic
            shares = novelty.index.novelty_of(examples, scorer.featuriser, sharing.transformer)
            worths = worths * (1.001 - shares**_FAMILIARITY_POWER)
        for row in np.flatnonzero((worths > bar) & (words.texts.sizes > 0)).tolist():
            key, place, source = block[row]
            kept.setdefault(key, _Candidate(float(worths[row]), place, source, vectors[row].copy()))
        if len(kept) > 2 * most:
            kept = dict(heapq.nlargest(most, kept.items(), key=lambda item: item[1].worth))
            bar = min(each.worth for each in kept.values())
    return heapq.nlargest(most, kept.values(), key=lambda each: each.worth)


def _covering(candidates: list[_Candidate], count: int) -> list[int]:
    """Pick, one by one, the text that is most like those that no pick is like yet.

    This is the greedy solution of facility location, in which each text weighs its worth.
    """
    worths = np.array([each.worth for each in candidates], np.float32)
    vectors = np.stack([each.vector for each in candidates])
    vectors = unit_parts(vectors - vectors.mean(0), [vectors.shape[1]])
    excess = np.maximum(vectors @ vectors.T, 0)  # [covered, covering], beyond the picks so far
    gains, picks = worths @ excess, list[int]()
    for _ in range(min(count, len(candidates))):
        picks.append(pick := int(gains.argmax()))
        (rows,) = excess[:, pick].nonzero()
        left = np.maximum(excess[rows] - excess[rows, pick, None], 0)
        gains -= worths[rows] @ (excess[rows] - left)
        excess[rows], gains[pick] = left, -np.inf
    return picks
