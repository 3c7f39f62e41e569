"""Terms for any model: how far a label's probability falls without each word."""

from collections.abc import Iterable, Iterator

import numpy as np

from capstext.data.checks import blocks
from capstext.errors import CapstextError
from capstext.outputs.output import Output
from capstext.scoring.explanation.terms import Terms, label_pairs
from capstext.scoring.scorer import Scorer
from capstext.scoring.word_cache import Tables
from capstext.text.bags import Bags, Floats, Integers, spans
from capstext.text.sequences import MIN_PROBABILITY
from capstext.text.windows import WINDOW_WORDS


class Occlusion:
    def __init__(self, output: Output, scorer: Scorer) -> None:
        self._output, self._scorer = output, scorer

    def of_texts(self, texts: Bags, tables: Tables, pairs: Integers) -> Terms:
        """Delete each word in turn. Words past the model's `max_length` keep a zero."""
        read = texts.first(self._scorer.featuriser.max_length)
        if (longest := read.sizes.max()) > WINDOW_WORDS:
            raise CapstextError(
                f"A text has {longest:,} words. Occlusion runs the model once for each, and takes "
                f"at most {WINDOW_WORDS:,}. Explain a part, or train the default capsule model."
            )
        probabilities = self._probabilities(texts, tables)
        chosen = self._output.decode(probabilities, texts.sizes, None).chosen
        labels = label_pairs(probabilities, chosen, pairs)
        scores = np.take_along_axis(probabilities, labels, 1)
        shortened = (
            np.delete(read.ids[start : start + size], place)
            for start, size in zip(read.starts, read.sizes, strict=True)
            for place in range(size)
        )
        owners, places = read.owners(), spans(texts.starts, read.sizes)
        words = np.zeros((len(texts.ids), 2))
        for part, variants in _in_parts(shortened):
            left, rows = self._probabilities(variants, tables), owners[part]
            words[places[part]] = scores[rows] - np.take_along_axis(left, labels[rows], 1)
        return Terms(labels, scores[:, 0], scores, None, words)

    def of_words(
        self, sentences: Bags, tables: Tables, tokens: list[int] | None, pairs: Integers
    ) -> tuple[Terms, Integers]:
        """Explain a word of each sentence, by default the least certain, and return its place too.

        Words are blanked rather than deleted, so that the others keep their places.
        """
        (full,) = sentences.sizes.nonzero()
        starts, every = sentences.starts[full], self._probabilities(sentences, tables)
        decisions = self._output.decode(every, sentences.sizes, None)
        chosen = np.array(tokens or [0] * len(sentences))
        if tokens is None and len(full):
            chosen[full] = [part.argmin() for part in np.split(decisions.confidences, starts[1:])]
        rows = starts + chosen[full]
        # How the rest of its sentence bears on each tag of a word, as a scheme of spans makes it.
        support = decisions.probabilities[rows] / np.maximum(every[rows], MIN_PROBABILITY)
        probabilities = np.tile(self._output.frequencies(), (len(sentences), 1))
        rivals, best = probabilities.copy(), probabilities.argmax(1)
        probabilities[full] = _supported(every[rows], support)
        rivals[full] = self._output.rival_probabilities(decisions, rows)
        best[full] = decisions.chosen[rows]
        labels = label_pairs(rivals, best, pairs)

        reach = self._scorer.runtime.reach
        firsts = np.maximum(chosen[full] - reach, 0)
        sizes = np.minimum(chosen[full] + reach + 1, sentences.sizes[full]) - firsts
        places, words = spans(starts + firsts, sizes), np.zeros((len(sentences.ids), 2))
        if len(full):
            near = Bags.of(sentences.ids[places], sizes)
            targets = chosen[full] - firsts
            words[places] = self._blanking_costs(near, tables, targets, labels[full], support)
        scores = np.take_along_axis(probabilities, labels, 1)
        return Terms(labels, scores[:, 0], scores, None, words), chosen

    def _blanking_costs(
        self, near: Bags, tables: Tables, targets: Integers, labels: Integers, support: Floats
    ) -> Floats:
        """Measure what blanking each word takes from its sentence's target, [words, 2]."""
        used, ids = np.unique(np.append(near.ids, 0), return_inverse=True)
        near, blank = Bags.of(ids[:-1], near.sizes), len(used)
        rows = self._scorer.blank_word()
        tables = {name: np.concatenate([tables[name][used], row]) for name, row in rows.items()}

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
        yield slice(done, done := done + len(part)), Bags.of(np.concatenate(part), sizes)
