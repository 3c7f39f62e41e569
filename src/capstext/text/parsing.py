"""Parse sentences with a trained parser's tables and graphs.

Saved parsers list their features by name, so `parser_features` is part of the model format.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .bags import Bags, Floats, Integers, spans, starts_of
from .feature_names import spelling, syllables
from .identifiers import masked_words
from .trees import FORBIDDEN, NO_HEAD, ROOT, Tree, best_tree, completed_tree, joined_tree
from .windows import cut_windows
from .words import clip, normalise

# Every pair of a window's words is scored, so a longer sentence is parsed in parts.
WINDOW_WORDS = 256
# In the graph's input `rows`, what stands for padding, for the root, and for the first word.
PADDING_ROW, ROOT_ROW, FIRST_WORD_ROW = 0, 1, 2

_BATCH_POSITIONS = 768  # few enough for the activations to stay in the processor's cache
_REMEMBERED_WORDS = 30_000
_INNER_NGRAMS = 3, 4
_LEAST_CHANCE = 1e-6  # float32 says nothing of what is nearer to 1

RunGraph = Callable[[Mapping[str, NDArray[Any]]], Sequence[Floats]]


def parser_features(token: str) -> list[str]:
    """List a tagger's features, of which the first is the form, and the n-grams inside the word."""
    word = clip(normalise(token)) or " "
    inner = word.lower()[1:-1]
    ngrams = (inner[n : n + size] for size in _INNER_NGRAMS for n in range(len(inner) - size + 1))
    return [*spelling(word), *syllables(word), *ngrams]


class Parses(NamedTuple):
    """The trees of some sentences, with their words laid end to end."""

    heads: Integers  # [words]
    relations: list[str]  # [words]
    head_probabilities: Floats  # [words]
    relation_probabilities: Floats  # [words]: of the relation, if the head is right
    confidences: Floats  # [words]: calibrated, that both are right. What was given counts as sure.

    @classmethod
    def join(cls, parts: Iterable["Parses"]) -> "Parses":
        heads, relations, *probabilities = zip(*parts, strict=True)
        return cls(np.concatenate(heads), [*chain(*relations)], *map(np.concatenate, probabilities))


def calibrated(chances: NDArray[np.floating], power: float, factor: float) -> NDArray[np.float64]:
    """Raise the odds to a power, and multiply them by a factor (Platt, 1999)."""
    chances = chances.astype(np.float64).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    odds = factor * (chances / (1 - chances)) ** power
    return np.asarray(odds / (1 + odds))


class SentenceParser:
    """Threads may share it."""

    def __init__(
        self,
        table: NDArray[np.floating],
        run_arcs: RunGraph,
        run_relations: RunGraph,
        *,
        features: Sequence[str],
        relations: Sequence[str],
        root_relations: Sequence[str],
        inner_relations: Sequence[str],
        calibration: Sequence[float],
        masks_identifiers: bool,
    ) -> None:
        """Take a row of the `table` for each of the `features`, and the weights of `calibrated`.

        `root_relations` are those that the root may have, and `inner_relations` any other word.
        """
        self._run_arcs = run_arcs
        self._run_relations = run_relations
        self._relations = np.array(relations, object)
        self._numbers = {relation: number for number, relation in enumerate(relations)}
        self._never_at_root = set(inner_relations) - set(root_relations)
        is_allowed = [np.isin(relations, kind) for kind in (root_relations, inner_relations)]
        self._relation_penalties = np.where(is_allowed, 0, FORBIDDEN).astype(np.float32)
        self._calibration = calibration
        self._masks_identifiers = masks_identifiers
        self.width = table.shape[1]
        rows = {feature: row for row, feature in enumerate(features)}
        summed = partial(_summed_features, rows, table.astype(np.float32))
        self._spelling_of = lru_cache(_REMEMBERED_WORDS)(summed)

    def spellings(self, sentences: Sequence[Sequence[str]]) -> Floats:
        """Sum the rows of each word's features, [words, width]."""
        if self._masks_identifiers:
            sentences = list(map(masked_words, sentences))
        vectors = b"".join(map(self._spelling_of, chain.from_iterable(sentences)))
        return np.frombuffer(vectors, np.float32).reshape(-1, self.width)

    def parse(
        self,
        sentences: Sequence[Sequence[str]],
        states: NDArray[np.floating] | None = None,
        given: Sequence[Tree] = (),
    ) -> Parses:
        """Find each sentence's best tree, or the best that completes the `given` one.

        `states`, [words, dimensions], are those of the model's encoder.
        """
        sizes = np.array([len(sentence) for sentence in sentences])
        starts, count = starts_of(sizes), int(sizes.sum())
        if not count:
            return Parses(np.empty(0, np.intp), [], *np.empty((3, 0), np.float32))
        firsts = starts.repeat(sizes)  # [words]: the place of the first word of each one's sentence
        given_heads = np.array([head for tree in given for head in tree.heads])
        given_relations = [relation for tree in given for relation in tree.relations]
        is_not_root = np.array([each in self._never_at_root for each in given_relations], bool)

        heads = np.empty(count, np.intp)
        head_probabilities = np.empty(count, np.float32)
        kept: list[tuple[Integers, Floats, Floats]] = []
        for windows, (arcs, ends, _) in self._run(self.spellings(sentences), states, sizes):
            is_word = np.arange(arcs.shape[1] - 1) < windows.sizes[:, None]  # [batch, words]
            places = spans(windows.starts, windows.sizes)
            kept.append((places, ends[:, 1:][is_word], ends[:, 0].repeat(windows.sizes, 0)))

            found: list[int] = []
            for scores, start, size in zip(arcs, windows.starts, windows.sizes, strict=True):
                scores = scores[1 : size + 1, : size + 1]
                if given:
                    words = slice(start, start + size)
                    scores = scores.copy()
                    scores[is_not_root[words], ROOT] = FORBIDDEN / 2
                    before = start - firsts[start]
                    found += completed_tree(scores, _within(given_heads[words], before))
                else:
                    found += best_tree(scores)
            chosen = np.array(found)
            probabilities = _softmax(arcs[:, 1:][is_word])
            head_probabilities[places] = probabilities[np.arange(len(chosen)), chosen]
            offsets = windows.starts.repeat(windows.sizes) - firsts[places]
            heads[places] = np.where(chosen == ROOT, ROOT, chosen + offsets)

        for number in np.flatnonzero(sizes > WINDOW_WORDS).tolist():
            words = slice(starts[number], starts[number] + sizes[number])
            known = given[number].heads if given else [NO_HEAD] * sizes[number]
            joined = joined_tree(heads[words].tolist(), known)
            head_probabilities[words][heads[words] != joined] = 0  # such an arc was never scored
            heads[words] = joined

        order = np.concatenate([places for places, _, _ in kept]).argsort()
        ends = np.concatenate([each for _, each, _ in kept])[order]
        of_heads = ends[firsts + heads - 1]
        is_root = heads == ROOT
        of_heads[is_root] = np.concatenate([each for _, _, each in kept])[order[is_root]]
        distances = np.where(is_root, 0, heads - (np.arange(count) - firsts + 1))
        relations, probabilities = self._labelled(ends, of_heads, distances, given_relations)
        chances = head_probabilities * probabilities
        confidences = calibrated(chances, *self._calibration)
        if given:
            has_head = given_heads != NO_HEAD
            has_relation = np.array([each is not None for each in given_relations])
            chances = np.maximum(head_probabilities, has_head) * np.maximum(
                probabilities, has_relation
            )
            confidences = np.maximum(
                calibrated(chances, *self._calibration), has_head & has_relation
            )
        return Parses(
            heads, relations, head_probabilities, probabilities, confidences.astype(np.float32)
        )

    def tag_scores(
        self, spellings: Floats, states: NDArray[np.floating] | None, sizes: Integers
    ) -> Floats:
        """Score each word's tags, [words, tags], and find no trees."""
        places, scores = [], []
        for windows, (_, _, tags) in self._run(spellings, states, sizes):
            places.append(spans(windows.starts, windows.sizes))
            scores.append(tags[:, 1:][np.arange(tags.shape[1] - 1) < windows.sizes[:, None]])
        return np.concatenate(scores)[np.concatenate(places).argsort()]

    def _run(
        self, spellings: Floats, states: NDArray[np.floating] | None, sizes: Integers
    ) -> Iterator[tuple[Bags, Sequence[Floats]]]:
        """Run the graph of arcs on batches of windows that are of about one length."""
        words = Bags.of(np.arange(len(spellings)), sizes)
        _, starts, lengths = cut_windows(words, WINDOW_WORDS)
        waiting = (-lengths).argsort(kind="stable")
        while len(waiting):
            batch = waiting[: _BATCH_POSITIONS // (lengths[waiting[0]] + 1)]
            waiting = waiting[len(batch) :]
            places = spans(starts[batch], lengths[batch])
            inputs: dict[str, NDArray[Any]] = {
                "spelling": spellings[places],
                "rows": word_rows(lengths[batch], int(lengths[batch[0]]) + 1),
            }
            if states is not None:
                inputs["states"] = states[places].astype(np.float32)
            yield Bags(words.ids, lengths[batch], starts[batch]), self._run_arcs(inputs)

    def _labelled(
        self, dependents: Floats, heads: Floats, distances: Integers, given: Sequence[str | None]
    ) -> tuple[list[str], Floats]:
        """Choose each arc's relation, unless it is `given`, and say how likely that is."""
        (scores,) = self._run_relations(
            {"dependents": dependents, "heads": heads, "distances": distances.astype(np.int64)}
        )
        penalties = self._relation_penalties[(distances != 0).astype(np.intp)]
        probabilities = _softmax(scores + penalties)
        relations: list[str] = self._relations[probabilities.argmax(1)].tolist()
        chosen = probabilities.max(1)
        for word, relation in enumerate(given):
            if relation is not None:
                number = self._numbers.get(relation)
                relations[word] = relation
                chosen[word] = 0 if number is None else probabilities[word, number]
        return relations, chosen


def word_rows(sizes: Integers, positions: int) -> NDArray[np.int64]:
    """Lay out sentences whose words stand end to end, each after a root: [sentences, positions]."""
    places = np.arange(positions)
    of_words = FIRST_WORD_ROW + starts_of(sizes)[:, None] + places - 1
    rows = np.where(places <= sizes[:, None], of_words, PADDING_ROW).astype(np.int64)
    rows[:, 0] = ROOT_ROW
    return rows


def _within(heads: Integers, before: int) -> list[int]:
    """Count the heads of a window's words from its start, and forget those that lie outside it."""
    inner = heads - before
    is_inside = (inner > 0) & (inner <= len(heads))
    return list(np.where(is_inside, inner, np.where(heads == ROOT, ROOT, NO_HEAD)).tolist())


def _summed_features(rows: Mapping[str, int], table: Floats, token: str) -> bytes:
    """Return bytes, since many of those are joined far sooner than as many arrays."""
    known = [row for row in map(rows.get, parser_features(token)) if row is not None]
    return bytes(table.take(known, 0).sum(0).tobytes())


def _softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(1, keepdims=True))
    return np.asarray(powers / powers.sum(1, keepdims=True), np.float32)
