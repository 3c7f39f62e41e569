"""Choose the texts that are most worth labelling next."""

import heapq
import logging
import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from capstext.data.checks import blocks
from capstext.data.corpus import Corpus
from capstext.data.inputs import Input, input_blocks
from capstext.data.known_texts import are_copies, labelled_hashes
from capstext.data.units import Example, as_texts
from capstext.data.values import plain
from capstext.errors import CapstextError
from capstext.formats.cells.formulas import guarded
from capstext.inference.coverage import coverage_of
from capstext.inference.pipeline import Pipeline
from capstext.outputs.output import Fields
from capstext.outputs.scores import Scores
from capstext.scoring.cascade import AnyScorer
from capstext.scoring.text_vectors import (
    WordCounts,
    Words,
    small_blocks,
    text_vectors,
    unit_parts,
    unit_rows,
)
from capstext.text.bags import Floats
from capstext.text.fielded import FieldedText
from capstext.text.row_reading import field_weights

logger = logging.getLogger(__name__)

MAX_COUNT = 5000
_SHORTLIST = 6  # times as many as are chosen
_CHOSEN_AT_ONCE = 500  # the memory for choosing grows with the square of this
_FAMILIARITY_POWER = 40  # a text's worth falls by an eighth at a novelty of 0.95, and to nil at 1
_FAMILIAR_WORTH = 1 / 3  # of a text whose novelty is 0, to a model of numbers
# An encoder reads this much text in about two minutes, but always twice as many texts as are asked.
_SAMPLED_BYTES = 200_000
_MIN_SAMPLED_PER_CHOSEN = 2
_SURVEYED = 2000  # texts, drawn at random, among which uncovered themes are looked for
_NUMBER = re.compile(r"\d+")
_MIN_THEME = 3  # texts
_UNCOVERED_BOOST = 1.5  # a missing label costs more than a doubtful border between two
_MAX_UNCOVERED_SHARE = 0.5  # of the choice
_MIXER = 0x9E3779B97F4A7C15  # odd, so multiplying by it shuffles 64-bit hashes


class Suggestion(NamedTuple):
    source: Input
    place: int  # among the pool's texts, from 0
    fields: Fields  # as `predict` gives them
    file: str | None  # if the pool has several
    row: int


class _Candidate(NamedTuple):
    worth: float
    key: int
    place: int
    source: Input
    vector: Floats
    novelty: float
    read: str = ""


class _PoolText(NamedTuple):
    key: int  # a hash, which its copies share
    place: int
    source: Input
    read: str  # what the model reads of it


def choose(pipeline: Pipeline, pool: Iterable[Input], count: int) -> list[Suggestion]:
    """Choose texts that the model is unsure of, that differ, and that are on its topics.

    A theme that no label covers gets its share of the choice too, unlike stray texts. The pool is
    read once, and only a shortlist and a sample of it are kept in memory. The best come first.
    """
    count = plain(count)
    if type(count) is not int or not 0 < count <= MAX_COUNT:
        raise CapstextError(f"The count must be from 1 to {MAX_COUNT:,}, not {count!r}.")
    texts = _new_texts(pipeline, pool)
    if pipeline.scorer.transformer:
        sample = _sample(texts, _MIN_SAMPLED_PER_CHOSEN * count, seed=pipeline.manifest.examples)
        texts = _with_progress(sample)
    waiting, survey = _shortlist(pipeline, texts, _SHORTLIST * count)
    if not waiting:
        raise CapstextError(
            "The pool is blank, or holds no text that the model has not learned from already. "
            "Name one with new, unlabelled texts."
        )
    uncovered = _of_uncovered_themes(pipeline, survey, count)
    taken = {candidate.key for candidate in uncovered}
    waiting = [candidate for candidate in waiting if candidate.key not in taken]
    chosen = _interleaved(_varied(waiting, count - len(uncovered)), uncovered)
    if len(chosen) < count:
        logger.warning("Only %d of the pool's texts are new, and differ.", len(chosen))

    predictions = pipeline.annotate([candidate.source for candidate in chosen])
    parts = getattr(pool, "parts", [])  # of an opened folder, known now that it has been read
    suggestions = []
    for candidate, fields in zip(chosen, predictions, strict=True):
        file, row = _where(candidate, parts)
        suggestions.append(Suggestion(candidate.source, candidate.place, fields, file, row))
    return suggestions


def text_of(source: Input) -> str:
    return source.text or " ".join(source.tokens)


def _where(chosen: _Candidate, parts: list[tuple[int, str]]) -> tuple[str | None, int]:
    """Return a text's file and its row in that.

    If several files make up the pool, `parts` has the number of rows before each, and its name.
    """
    source = chosen.source
    row = source.row or chosen.place + 1
    if not parts:
        document = source.place.document if source.place else None
        return document, row
    rows_before, file = parts[bisect_left(parts, (row, "")) - 1]
    return file, row - rows_before


def _new_texts(pipeline: Pipeline, pool: Iterable[Input]) -> Iterator[_PoolText]:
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
                yield _PoolText(int(hashes[row]), first + row, block[row], read[row])
        first += len(block)


def _as_in_a_sheet(text: str) -> str:
    """A sheet in CSV has an apostrophe before what a spreadsheet would take for a formula."""
    if isinstance(text, FieldedText):
        return FieldedText.of(list(map(guarded, text.cells)))
    return f"'{text}"


def _sample(texts: Iterable[_PoolText], min_count: int, seed: int) -> list[_PoolText]:
    """Draw as many distinct texts as an encoder reads in good time, whatever the pool's order.

    Each text's hash gives it a random rank, and those that rank highest are kept.
    """
    heap: list[tuple[int, int, _PoolText]] = []  # each text after its rank and its size
    kept_keys: set[int] = set()
    kept_bytes = 0
    highest_dropped = -1
    seen = 0
    for text in texts:
        seen += 1
        rank = (text.key ^ seed) * _MIXER % 2**64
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


def _with_progress(sample: list[_PoolText]) -> Iterator[_PoolText]:
    def report(done: int) -> None:
        logger.debug("", extra={"progress": ("Reading the pool", done, len(sample), "text")})

    for done, text in enumerate(sample):
        if done % 100 == 0:
            report(done)
        yield text
    if sample:
        report(len(sample))


def _shortlist(
    pipeline: Pipeline, texts: Iterator[_PoolText], most: int
) -> tuple[list[_Candidate], list[_Candidate]]:
    """Keep the distinct texts that are worth most on their own, the best first, and a sample."""
    unit = pipeline.unit
    featuriser = pipeline.scorer.featuriser
    reading = pipeline.manifest.rows.reading() if pipeline.manifest.rows else None

    def example_in(text: _PoolText) -> Example:
        return unit.example_in(text.source)

    def words_of(block: list[_PoolText]) -> Words:
        """Give each field of a row its own bag."""
        examples = list(map(example_in, block))
        if reading:
            examples = [field for row in as_texts(examples) for field in reading.fields_of(row)]
        return Words.of(unit.chunks(examples), featuriser)

    if pipeline.novelty:
        counts = pipeline.novelty.index.counts
    else:  # the pool's own first block says which words are rare
        head = next(blocks(texts, lambda text: len("".join(example_in(text)))), [])
        counts = WordCounts.of(words_of(head))
        texts = chain(head, texts)

    best = _Highest(most)
    survey = _Highest(_SURVEYED if pipeline.novelty else 0)
    for block in small_blocks(texts, example_in):
        words = words_of(block)
        scorer = pipeline.scorer.remembering_states()
        vectors = text_vectors(words, featuriser, scorer.transformer, counts)
        sizes = words.texts.sizes.reshape(len(block), -1)  # [rows, fields]
        if sizes.shape[1] > 1:
            weighed = vectors.reshape(*sizes.shape, -1) * field_weights(sizes)[:, :, None]
            vectors = unit_rows(weighed.sum(1))
        worths, novelty = _worths(pipeline, scorer, list(map(example_in, block)))
        for row in np.flatnonzero(sizes.sum(1)).tolist():
            worth = float(worths[row])
            key, place, source, read = block[row]
            candidate = _Candidate(
                worth, key, place, source, vectors[row], float(novelty[row]), read
            )
            lot = candidate.key * _MIXER % 2**64
            # With no doubt to go by, the shortlist is a weighted draw, so that it spans the pool.
            drawn = math.log((lot + 1) / 2**64) / max(worth, 1e-9)
            best.offer(candidate, worth if _has_doubts(pipeline) else drawn)
            survey.offer(candidate, lot)
    return best.listed(), survey.listed()


class _Highest:
    """Keeps the distinct candidates that rank highest, in bounded memory."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._kept: dict[int, tuple[float, _Candidate]] = {}  # by their hashes
        self._rank_to_beat = -math.inf if most else math.inf

    def offer(self, candidate: _Candidate, rank: float) -> None:
        if rank <= self._rank_to_beat or candidate.key in self._kept:
            return
        # A row of an array would keep its whole block in memory.
        self._kept[candidate.key] = rank, candidate._replace(vector=candidate.vector.copy())
        if len(self._kept) > 1.25 * self._most:
            self._kept = {each.key: self._kept[each.key] for each in self.listed()}
            self._rank_to_beat = min(rank for rank, _ in self._kept.values())

    def listed(self) -> list[_Candidate]:
        """List them, the highest first."""
        highest = heapq.nlargest(self._most, self._kept.values(), key=lambda pair: pair[0])
        return [candidate for _, candidate in highest]


def _has_doubts(pipeline: Pipeline) -> bool:
    """Tell whether the model is more torn about some texts than others. Numbers are all alike."""
    return pipeline.output.users_task != "regress"


def _worths(
    pipeline: Pipeline, scorer: AnyScorer, examples: list[Example]
) -> tuple[Floats, Floats]:
    """Return each example's worth and novelty. It is worth its doubt, unless it is very novel.

    Where the model has no doubt to go by, a text is worth more the more novel it is, up to a point.
    """
    output = pipeline.output
    worths = np.ones(len(examples), np.float32)
    if _has_doubts(pipeline):
        scores = Scores.join(scorer.score(examples))
        worths = output.uncertainty(output.probabilities(scores), scores.sizes)
    if not pipeline.novelty:
        return worths, np.zeros_like(worths)
    texts = list(map(pipeline.novelty.text_in, pipeline.unit.texts(examples)))
    novelty = pipeline.novelty.index.novelty_of(texts, scorer.featuriser, scorer.transformer)
    if not _has_doubts(pipeline):
        worths = _FAMILIAR_WORTH + (1 - _FAMILIAR_WORTH) * novelty
    # The thousandth keeps an order among texts that are all off topic.
    return worths * (1.001 - novelty**_FAMILIARITY_POWER), novelty


def _of_uncovered_themes(
    pipeline: Pipeline, survey: list[_Candidate], count: int
) -> list[_Candidate]:
    """Choose typical texts of the themes that no label covers, in proportion to their share."""
    if not survey:
        return []
    # Form letters that differ in their numbers alone are one text, which makes no theme.
    survey = list({_NUMBER.sub("0", each.read): each for each in survey}.values())
    vectors = np.stack([candidate.vector for candidate in survey])
    novelty = np.array([candidate.novelty for candidate in survey], np.float32)
    places = np.flatnonzero(coverage_of(pipeline, vectors, novelty).is_of_missing_theme())
    if len(places) < _MIN_THEME:
        return []
    share = min(_UNCOVERED_BOOST * len(places) / len(survey), _MAX_UNCOVERED_SHARE)
    candidates = [survey[place]._replace(worth=1.0) for place in places]
    return [candidates[pick] for pick in _covering(candidates, round(share * count))]


def _varied(waiting: list[_Candidate], count: int) -> list[_Candidate]:
    """Choose among candidates, of which the best come first."""
    chosen: list[_Candidate] = []
    while waiting and len(chosen) < count:
        wanted = min(count - len(chosen), _CHOSEN_AT_ONCE)
        picks = _covering(waiting[: _SHORTLIST * wanted], wanted)
        chosen += [waiting[pick] for pick in picks]
        waiting = [waiting[place] for place in np.delete(np.arange(len(waiting)), picks)]
    return chosen


def _interleaved(*rankings: list[_Candidate]) -> list[_Candidate]:
    """Merge rankings evenly, for whoever labels only the first rows of the sheet."""
    places = (
        ((place + 0.5) / len(ranking), candidate)
        for ranking in rankings
        for place, candidate in enumerate(ranking)
    )
    return [candidate for _, candidate in sorted(places, key=lambda pair: pair[0])]


def _covering(candidates: list[_Candidate], count: int) -> list[int]:
    """Pick, one by one, the text that is most like those that no pick is like yet.

    This is the greedy solution of facility location, in which each text weighs its worth.
    """
    worths = np.array([candidate.worth for candidate in candidates], np.float32)
    vectors = np.stack([candidate.vector for candidate in candidates])
    vectors = unit_parts(vectors - vectors.mean(0), [vectors.shape[1]])
    excess = np.maximum(vectors @ vectors.T, 0)  # [covered, covering], beyond the picks so far
    gains = worths @ excess
    picks = []
    for _ in range(min(count, len(candidates))):
        pick = int(gains.argmax())
        picks.append(pick)
        (rows,) = excess[:, pick].nonzero()
        left = np.maximum(excess[rows] - excess[rows, pick, None], 0)
        gains -= worths[rows] @ (excess[rows] - left)
        excess[rows] = left
        gains[pick] = -np.inf
    return picks
