"""Terms for any model: how far a label's probability falls without each word."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from capstext.data.checks import blocks
from capstext.errors import CapstextError
from capstext.outputs.output import Output
from capstext.outputs.scores import Scores
from capstext.scoring.explanation.terms import Terms, label_pairs
from capstext.scoring.word_cache import Tables
from capstext.text.bags import Bags, Floats, Integers, spans
from capstext.text.sequences import MIN_PROBABILITY
from capstext.text.windows import WINDOW_WORDS


class Rescorer(Protocol):
    """What scores inputs again, as words' numbers, once some words are changed."""

    def score_numbered(self, numbered: Bags, rows: Tables, /) -> Scores: ...


class Occlusion:
    def __init__(
        self, output: Output, scorer: Rescorer, *, max_length: int | None = None, reach: int = 0
    ) -> None:
        """Take how many words of a text are read, or how many on each side bear on a tag."""
        self._output = output
        self._scorer = scorer
        self._max_length = max_length
        self._reach = reach

    def of_texts(self, texts: Bags, tables: Tables, pairs: Integers) -> Terms:
        """Delete each word in turn. Words past the model's `max_length` keep a zero."""
        read = texts.first(self._max_length)
        longest = read.sizes.max()
        if longest > WINDOW_WORDS:
            raise CapstextError(
                f"A text has {longest:,} words. Occlusion runs the model once for each, and takes "
                f"at most {WINDOW_WORDS:,}. Explain a part, or train the default capsule model."
            )
        probabilities = self._probabilities(texts, tables)
        decisions = self._output.decode(probabilities, texts.sizes, None)
        labels = label_pairs(probabilities, decisions.label_numbers, pairs)
        scores = np.take_along_axis(probabilities, labels, 1)
        shortened = (
            np.delete(read.ids[start : start + size], place)
            for start, size in zip(read.starts, read.sizes, strict=True)
            for place in range(size)
        )
        owners = read.owners()
        places = spans(texts.starts, read.sizes)
        words = np.zeros((len(texts.ids), 2))
        for part, variants in _in_parts(shortened):
            rows = owners[part]
            without_word = self._probabilities(variants, tables)
            words[places[part]] = scores[rows] - np.take_along_axis(without_word, labels[rows], 1)
        return Terms(labels, confidences=scores[:, 0], scores=scores, biases=None, words=words)

    def of_words(
        self,
        sentences: Bags,
        tables: Tables,
        blank_rows: Tables,
        tokens: list[int] | None,
        pairs: Integers,
    ) -> tuple[Terms, Integers]:
        """Explain a word of each sentence, by default the least certain, and return its place too.

        Words are blanked rather than deleted, so that the others keep their places.
        """
        of_every_word = self._probabilities(sentences, tables)
        decisions = self._output.decode(of_every_word, sentences.sizes, None)
        (with_words,) = sentences.sizes.nonzero()
        starts = sentences.starts[with_words]
        targets = np.array(tokens or [0] * len(sentences))  # the place of each word to explain
        if tokens is None and len(with_words):
            confidences = np.split(decisions.confidences, starts[1:])
            targets[with_words] = [sentence.argmin() for sentence in confidences]
        rows = starts + targets[with_words]
        # How the rest of its sentence bears on each tag of a word, as a scheme of spans makes it.
        support = decisions.probabilities[rows] / np.maximum(of_every_word[rows], MIN_PROBABILITY)

        # An empty sentence keeps the tags' frequencies.
        probabilities = np.tile(self._output.frequencies(), (len(sentences), 1))
        rivals = probabilities.copy()
        best = probabilities.argmax(1)
        probabilities[with_words] = _supported(of_every_word[rows], support)
        rivals[with_words] = self._output.rival_probabilities(decisions, rows)
        best[with_words] = decisions.chosen[rows]
        labels = label_pairs(rivals, best, pairs)

        # Only the words within the network's reach of the target can matter.
        words = np.zeros((len(sentences.ids), 2))
        if len(with_words):
            reach = self._reach
            firsts = np.maximum(targets[with_words] - reach, 0)
            ends = np.minimum(targets[with_words] + reach + 1, sentences.sizes[with_words])
            places = spans(starts + firsts, ends - firsts)
            near = Bags.of(sentences.ids[places], ends - firsts)
            words[places] = self._blanking_costs(
                near, tables, blank_rows, targets[with_words] - firsts, labels[with_words], support
            )
        scores = np.take_along_axis(probabilities, labels, 1)
        terms = Terms(labels, confidences=scores[:, 0], scores=scores, biases=None, words=words)
        return terms, targets

    def _blanking_costs(
        self,
        near: Bags,
        tables: Tables,
        blank_rows: Tables,
        targets: Integers,
        labels: Integers,
        support: Floats,
    ) -> Floats:
        """Measure what blanking each word takes from its sentence's target, [words, 2]."""
        # Make small tables, of the padding and these words alone, with the blank word last.
        used, ids = np.unique(np.append(near.ids, 0), return_inverse=True)
        near = Bags.of(ids[:-1], near.sizes)
        blank = len(used)
        tables = {
            name: np.concatenate([tables[name][used], row]) for name, row in blank_rows.items()
        }

        def at_targets(inputs: Bags, owners: Integers) -> Floats:
            probabilities = self._probabilities(inputs, tables)[inputs.starts + targets[owners]]
            probabilities = _supported(probabilities, support[owners])
            return np.take_along_axis(probabilities, labels[owners], 1)

        blanked = (
            np.where(np.arange(size) == place, blank, near.ids[start : start + size])
            for start, size in zip(near.starts, near.sizes, strict=True)
            for place in range(size)
        )
        owners = near.owners()
        costs = at_targets(near, np.arange(len(near)))[owners]
        for part, variants in _in_parts(blanked):
            costs[part] -= at_targets(variants, owners[part])
        return costs

    def _probabilities(self, inputs: Bags, tables: Tables) -> Floats:
        # Doubles keep the differences between probabilities that are all but 1.
        scores = self._scorer.score_numbered(inputs, tables)
        return self._output.probabilities(scores._replace(network=scores.network.astype(float)))


def _supported(probabilities: Floats, support: Floats) -> Floats:
    weights = np.maximum(probabilities, MIN_PROBABILITY) * support
    return np.asarray(weights / weights.sum(1, keepdims=True))


def _in_parts(variants: Iterable[Integers]) -> Iterator[tuple[slice, Bags]]:
    """Yield a bounded number of inputs at a time, each part with its place among them all."""
    done = 0
    for part in blocks(variants, len):
        sizes = np.fromiter(map(len, part), np.intp)
        yield slice(done, done + len(part)), Bags.of(np.concatenate(part), sizes)
        done += len(part)
