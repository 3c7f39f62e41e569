"""The terms of a model of several parts. An input is explained by the parts that answered it."""

from collections.abc import Iterator, Sequence

import numpy as np

from capstext.data.units import Example
from capstext.outputs.output import Output
from capstext.outputs.scores import Scores
from capstext.scoring.cascade import Cascade
from capstext.scoring.explanation.choice import network_terms
from capstext.scoring.explanation.occlusion import Occlusion
from capstext.scoring.explanation.rescorers import SentenceRescorer, TextRescorer
from capstext.scoring.explanation.row_terms import RowTerms
from capstext.scoring.explanation.sources import NetworkTerms, PlacedWords, placed, text_starts
from capstext.scoring.explanation.terms import Terms, label_pairs
from capstext.scoring.text_vectors import small_blocks
from capstext.text.bags import Integers

_Group = tuple[Integers, Terms]  # the places of some inputs, and their terms


class CascadeTerms:
    """Routing's terms are weighed as the parts' logits are, so they add up to the whole's logits.

    Occlusion keeps an input at its own stage, whichever word is left out.
    """

    def __init__(self, cascade: Cascade, output: Output, threads: int) -> None:
        self._cascade = cascade
        self._output = output
        self._parts = [network_terms(*part, threads) for part in cascade.parts]
        self.method = self._parts[0].method  # the parts have the same kind of head
        self.max_length = self._parts[0].max_length
        self.reach = max(part.reach for part in self._parts)

    def of_texts(self, texts: list[str], pairs: Integers) -> tuple[Terms, PlacedWords]:
        starts = text_starts(texts)
        groups: list[_Group] = []
        words_of_groups = []
        for places, stage in self._by_stage(texts):
            own = [texts[place] for place in places]
            words = _shared_words(own, self._parts[: len(stage.parts)])
            explain = self._by_routing if self.method == "routing" else self._by_occlusion
            groups.append((places, explain(stage, own, words, pairs[places])))
            shifts = (starts[places] - text_starts(own))[words.owners]
            words_of_groups.append(
                (places[words.owners], words.starts + shifts, words.ends + shifts)
            )
        words = PlacedWords(*map(np.concatenate, zip(*words_of_groups, strict=True)))
        order = words.owners.argsort(kind="stable")
        return _in_order(groups, order), PlacedWords(*(column[order] for column in words))

    def of_sentences(
        self, sentences: list[list[str]], tokens: list[int] | None, pairs: Integers
    ) -> tuple[Terms, Integers]:
        groups: list[_Group] = []
        targets = np.zeros(len(sentences), np.intp)
        for places, stage in self._by_stage(sentences):
            rescorer = SentenceRescorer(stage)
            numbered, tables = rescorer.look_up([sentences[place] for place in places])
            wanted = None if tokens is None else [tokens[place] for place in places]
            terms, targets[places] = Occlusion(self._output, rescorer, reach=self.reach).of_words(
                numbered, tables, rescorer.blank_word(), wanted, pairs[places]
            )
            groups.append((places, terms))
        sizes = np.array(list(map(len, sentences)))
        owners = np.concatenate([places.repeat(sizes[places]) for places, _ in groups])
        return _in_order(groups, owners.argsort(kind="stable")), targets

    def _by_stage(self, examples: Sequence[Example]) -> Iterator[tuple[Integers, Cascade]]:
        """Group inputs by their stage, which comes with the states that it has read already."""
        for block in small_blocks(range(len(examples)), examples.__getitem__):
            cascade = self._cascade.remembering_states()
            _, stages = cascade.read([examples[place] for place in block])
            for stage in np.unique(stages).tolist():
                yield np.array(block)[stages == stage], cascade.at_stage(stage)

    def _by_routing(
        self, stage: Cascade, texts: list[str], words: PlacedWords, pairs: Integers
    ) -> Terms:
        output, rule = self._output, stage.stages[-1]
        scores = Scores.join(stage.score(texts))
        probabilities = output.probabilities(scores)
        decisions = output.decode(probabilities, scores.sizes, None)
        labels = label_pairs(probabilities, decisions.label_numbers, pairs)

        offsets = rule.prior * stage.log_frequencies + np.array(output.manifest.offsets or 0.0)
        biases = (offsets - offsets.mean())[labels]  # [texts, 2]
        totals = biases.copy()
        word_terms = np.zeros((len(words.starts), 2))
        for weight, part, source in zip(rule.weights, stage.parts, self._parts, strict=False):
            terms, own_words = source.routing_with(part.scorer).of_texts(texts, labels)
            assert terms.biases is not None
            factor = weight * source.logits_per_unit
            totals += factor * terms.scores
            biases += factor * terms.biases
            within = words.starts.searchsorted(own_words.starts, side="right") - 1
            np.add.at(word_terms, within, factor * terms.words)
        confidences = probabilities[np.arange(len(labels)), labels[:, 0]]
        return Terms(labels, confidences, totals, biases, word_terms)

    def _by_occlusion(
        self, stage: Cascade, texts: list[str], words: PlacedWords, pairs: Integers
    ) -> Terms:
        if isinstance(first := self._parts[0], RowTerms):
            return first.by_occlusion(stage, self._output, texts, words, pairs)
        rescorer = TextRescorer(stage, texts, words)
        return Occlusion(self._output, rescorer).of_texts(rescorer.numbered, {}, pairs)


def _shared_words(texts: list[str], parts: Sequence[NetworkTerms]) -> PlacedWords:
    """Join the parts' words wherever they overlap, as `ca` and `n't` do with `can't`."""
    found = [part.words_in(texts) for part in parts]
    starts = np.concatenate([words.starts for words in found])
    order = starts.argsort(kind="stable")
    starts = starts[order]
    ends = np.maximum.accumulate(np.concatenate([words.ends for words in found])[order])
    is_first = starts >= np.append(0, ends)[:-1]
    return placed(texts, starts[is_first], ends[np.roll(is_first, -1)])


def _in_order(groups: list[_Group], word_order: Integers) -> Terms:
    """Join the groups' terms, in the order of their inputs."""
    order = np.concatenate([places for places, _ in groups]).argsort()
    labels, confidences, scores, biases, words = zip(*(terms for _, terms in groups), strict=True)
    return Terms(
        labels=np.concatenate(labels)[order],
        confidences=np.concatenate(confidences)[order],
        scores=np.concatenate(scores)[order],
        biases=None if biases[0] is None else np.concatenate(biases)[order],
        words=np.concatenate(words)[word_order],
    )
