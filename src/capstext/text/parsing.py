"""Parse sentences with a trained parser's tables and graphs.

Saved parsers list their features by name, so `parser_features` is part of the model format.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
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


class _Batch(NamedTuple):
    """What the network made of some windows, whose words are laid end to end."""

    places: Integers  # [words], among those of all the sentences
    lengths: Integers  # [windows]
    root_ends: Floats  # [windows, width]: the root's part in scoring a relation
    arcs: Floats  # [words, 1 + the longest window]
    ends: Floats  # [words, width]
    tags: Floats  # [words, tags]


class Reading(NamedTuple):
    sizes: Integers  # [sentences]
    batches: list[_Batch]

    def order(self) -> Integers:
        """Return what puts the batches' words back in the order of the sentences."""
        return np.concatenate([batch.places for batch in self.batches]).argsort()

    def tag_scores(self) -> Floats:
        """Return [words, tags]. There must be a word."""
        return np.concatenate([batch.tags for batch in self.batches])[self.order()]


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
        tag_weights: Sequence[float] | None,
        masks_identifiers: bool,
    ) -> None:
        """Take a row of the `table` for each of the `features`, and the weights of `calibrated`.

        `root_relations` are those that the root may have, and `inner_relations` any other word.
        `tag_weights` are those of the tagger's logits and of the parser's, if it tags too.
        """
        self._run_arcs = run_arcs
        self._run_relations = run_relations
        self._relations = np.array(relations, object)
        self._numbers = {relation: number for number, relation in enumerate(relations)}
        self._never_at_root = set(inner_relations) - set(root_relations)
        is_allowed = [np.isin(relations, kind) for kind in (root_relations, inner_relations)]
        self._relation_penalties = np.where(is_allowed, 0, FORBIDDEN).astype(np.float32)
        self._calibration = calibration
        self.tag_weights = tag_weights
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
        return self.trees(self.read(sentences, states), given)

    def read(
        self, sentences: Sequence[Sequence[str]], states: NDArray[np.floating] | None = None
    ) -> Reading:
        """Run the network. `states`, [words, dimensions], are those of the model's encoder."""
        sizes = np.array([len(sentence) for sentence in sentences], np.intp)
        return self.read_spelled(self.spellings(sentences), states, sizes)

    def read_spelled(
        self, spellings: Floats, states: NDArray[np.floating] | None, sizes: Integers
    ) -> Reading:
        """Do so for words' `spellings`, in batches of windows that are of about one length."""
        _, starts, lengths = cut_windows(Bags.of(np.arange(len(spellings)), sizes), WINDOW_WORDS)
        waiting = (-lengths).argsort(kind="stable")
        batches = []
        while len(waiting):
            positions = int(lengths[waiting[0]]) + 1
            chosen, waiting = np.split(waiting, [_BATCH_POSITIONS // positions])
            places = spans(starts[chosen], lengths[chosen])
            rows = word_rows(lengths[chosen], positions)
            inputs: dict[str, NDArray[Any]] = {"spelling": spellings[places], "rows": rows}
            if states is not None:
                inputs["states"] = states[places].astype(np.float32)
            arcs, ends, tags = self._run_arcs(inputs)
            is_word = rows >= FIRST_WORD_ROW
            of_words = arcs[is_word], ends[is_word], tags[is_word]
            batches.append(_Batch(places, lengths[chosen], ends[:, 0].copy(), *of_words))
        return Reading(sizes, batches)

    def with_own_tags(self, scores: Floats, reading: Reading, scale: float = 1.0) -> Floats:
        """Add to a tagger's scores, [words, tags], which `scale` would take to its logits."""
        if self.tag_weights is None:
            return scores
        of_tagger, own = self.tag_weights
        joined = of_tagger * scores
        for batch in reading.batches:
            joined[batch.places] += own / scale * batch.tags
        return joined

    def trees(self, reading: Reading, given: Sequence[Tree] = ()) -> Parses:
        """Find each sentence's best tree, or the best that completes the `given` one."""
        sizes, count = reading.sizes, int(reading.sizes.sum())
        if not count:
            return Parses(np.empty(0, np.intp), [], *np.empty((3, 0), np.float32))
        firsts = starts_of(sizes).repeat(sizes)  # [words]: where each one's sentence starts
        known = Tree(
            [head for tree in given for head in tree.heads],
            [relation for tree in given for relation in tree.relations],
        )
        heads, head_probabilities = self._heads(reading, firsts, known)

        order = reading.order()
        ends = np.concatenate([batch.ends for batch in reading.batches])[order]
        of_heads, is_root = ends[firsts + heads - 1], heads == ROOT
        root_ends = np.concatenate([batch.root_ends for batch in reading.batches])
        lengths = np.concatenate([batch.lengths for batch in reading.batches])
        of_heads[is_root] = root_ends[np.arange(len(lengths)).repeat(lengths)[order[is_root]]]
        distances = np.where(is_root, 0, heads - (np.arange(count) - firsts + 1))
        relations, probabilities = self._labelled(ends, of_heads, distances, known.relations)

        has_head, has_relation = np.zeros((2, count), bool)
        if given:
            has_head[:] = [head != NO_HEAD for head in known.heads]
            has_relation[:] = [relation is not None for relation in known.relations]
        chances = np.maximum(head_probabilities, has_head) * np.maximum(probabilities, has_relation)
        confidences = calibrated(chances, *self._calibration).astype(np.float32)
        confidences[has_head & has_relation] = 1
        return Parses(heads, relations, head_probabilities, probabilities, confidences)

    def _heads(self, reading: Reading, firsts: Integers, known: Tree) -> tuple[Integers, Floats]:
        """Choose each word's head, and say how likely it is. `known` has all the words, or none."""
        heads, probabilities = np.empty(len(firsts), np.intp), np.empty(len(firsts), np.float32)
        for places, lengths, _, arcs, _, _ in reading.batches:
            found: list[int] = []
            rows = starts_of(lengths)
            for row, length in zip(rows.tolist(), lengths.tolist(), strict=True):
                scores = arcs[row : row + length, : length + 1]
                if known.heads:
                    found += self._completed(scores, known, places[row], firsts[places[row]])
                else:
                    found += best_tree(scores)
            chosen = np.array(found)
            probabilities[places] = _softmax(arcs)[np.arange(len(chosen)), chosen]
            before = places[rows].repeat(lengths) - firsts[places]  # the window, in its sentence
            heads[places] = np.where(chosen == ROOT, ROOT, chosen + before)

        is_long = reading.sizes > WINDOW_WORDS
        for start, size in zip(
            starts_of(reading.sizes)[is_long], reading.sizes[is_long], strict=True
        ):
            words = slice(start, start + size)
            joined = joined_tree(heads[words].tolist(), known.heads[words] or [NO_HEAD] * size)
            probabilities[words][heads[words] != joined] = 0  # such an arc was never scored
            heads[words] = joined
        return heads, probabilities

    def _completed(self, scores: Floats, known: Tree, start: int, first: int) -> list[int]:
        """Complete the window from the word `start`, in a sentence that begins at `first`."""
        words = slice(start, start + len(scores))
        scores = scores.copy()
        is_not_root = [relation in self._never_at_root for relation in known.relations[words]]
        scores[is_not_root, ROOT] = FORBIDDEN / 2  # it yields to a head that is given
        return completed_tree(scores, heads_within(np.array(known.heads[words]), start - first))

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


def heads_within(heads: Integers, before: int) -> Integers:
    """Count the heads of a window's words from its start, and forget those that lie outside it."""
    inner = heads - before
    is_inside = (inner > 0) & (inner <= len(heads))
    return np.where(is_inside, inner, np.where(heads == ROOT, ROOT, NO_HEAD))


def _summed_features(rows: Mapping[str, int], table: Floats, token: str) -> bytes:
    """Return bytes, since many of those are joined far sooner than as many arrays."""
    known = [row for row in map(rows.get, parser_features(token)) if row is not None]
    return bytes(table.take(known, 0).sum(0).tobytes())


def _softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(1, keepdims=True))
    return np.asarray(powers / powers.sum(1, keepdims=True), np.float32)
