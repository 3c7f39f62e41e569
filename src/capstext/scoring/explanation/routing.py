"""Exact terms: a class capsule is a sum of votes, so its length is the sum of their projections."""

from copy import copy
from functools import partial
from typing import Self

import numpy as np

from capstext.outputs.output import Output
from capstext.scoring.explanation.terms import Terms, label_pairs
from capstext.scoring.scorer import Outputs, Scorer, mean_per_text
from capstext.scoring.sessions import Session
from capstext.scoring.word_cache import Tables
from capstext.storage.network import SavedNetwork
from capstext.text.bags import Bags, Floats, Integers, spans
from capstext.text.windows import Windows, cut_windows

# Past this many terms, the graph is run again once the labels are known, rather than keeping all.
_MAX_KEPT = 20_000_000
_TERMS_AT_ONCE = 2_000_000


class RoutingTerms:
    def __init__(self, saved: SavedNetwork, scorer: Scorer, output: Output) -> None:
        self._output = output
        self._scorer = scorer
        self._scale = float(np.exp(saved.arrays["head.log_scale"].item()))
        calibration = output.manifest.calibration
        self.logits_per_length = calibration.network * self._scale
        # The changes of length that move the probabilities as a vote does, or a label's offset.
        self._vote_length = calibration.ngrams / self.logits_per_length
        offsets = np.array(output.manifest.offsets or [0.0] * scorer.label_count)
        self._offset_lengths = (offsets - offsets.mean()) / self.logits_per_length

    def reading_with(self, scorer: Scorer) -> Self:
        """Return a copy that uses another scorer of the same network."""
        other = copy(self)
        other._scorer = scorer
        return other

    def __call__(self, texts: Bags, tables: Tables, pairs: Integers) -> Terms:
        scorer = self._scorer
        windows = cut_windows(texts)
        run = partial(self._run, texts, windows, tables)
        kept = list(run()) if len(texts.ids) * scorer.label_count <= _MAX_KEPT else []
        scores = scorer.gather(kept or run(), texts, windows, tables)
        probabilities = self._output.probabilities(scores)
        decisions = self._output.decode(probabilities, scores.sizes, None)
        labels = label_pairs(probabilities, decisions.label_numbers, pairs)

        wanted = labels[windows.owners]  # [windows, 2]
        words, biases = self._picked_terms(kept or run(), windows, wanted)
        lengths = scores.network / self._scale
        if scores.votes is not None and len(wanted):
            lengths += self._vote_length * (scores.votes - scores.votes.mean(1, keepdims=True))
        if scorer.votes and len(wanted):
            cut = Bags.of(texts.ids, windows.sizes)
            word_votes, vote_biases = scorer.votes.terms(cut, tables, wanted)
            words += self._vote_length * word_votes
            biases += self._vote_length * vote_biases
        return Terms(
            labels=labels,
            confidences=probabilities[np.arange(len(labels)), labels[:, 0]],
            scores=np.take_along_axis(lengths, labels, 1) + self._offset_lengths[labels],
            biases=mean_per_text(biases, windows, texts.sizes) + self._offset_lengths[labels],
            words=words * _window_weights(windows, texts),
        )

    def _run(self, texts: Bags, windows: Windows, tables: Tables) -> Outputs:
        """Give batches of windows with their scores, and then with every label's terms."""
        raise NotImplementedError

    def _picked_terms(
        self, batches: Outputs, windows: Windows, wanted: Integers
    ) -> tuple[Floats, Floats]:
        """Pick out the wanted labels' terms, [words, 2], and their biases, [windows, 2]."""
        raise NotImplementedError


class GraphRoutingTerms(RoutingTerms):
    """Takes the terms from the model's graph of them, in padded batches."""

    def __init__(self, saved: SavedNetwork, scorer: Scorer, output: Output, threads: int) -> None:
        assert saved.terms_graph
        super().__init__(saved, scorer, output)
        self._session = Session(saved.terms_graph, threads)

    def _run(self, texts: Bags, windows: Windows, tables: Tables) -> Outputs:
        return self._scorer.run(self._session, texts, windows.starts, windows.sizes, tables)

    def _picked_terms(
        self, batches: Outputs, windows: Windows, wanted: Integers
    ) -> tuple[Floats, Floats]:
        words = np.empty((windows.sizes.sum(), 2), np.float32)
        biases = np.empty((len(wanted), 2), np.float32)
        for batch, outputs in batches:
            all_biases, all_terms = self._with_linear_votes(outputs)
            picked = np.arange(len(batch))[:, None], wanted[batch]
            biases[batch] = all_biases[picked]
            terms = all_terms[picked].transpose(0, 2, 1)  # [batch, positions, 2]
            sizes = windows.sizes[batch]
            is_word = np.arange(terms.shape[1]) < sizes[:, None]
            words[spans(windows.starts[batch], sizes)] = terms[is_word]
        return words, biases

    def _with_linear_votes(self, outputs: list[Floats]) -> tuple[Floats, Floats]:
        """Return a batch's biases and terms, with those of the votes if the graph casts any."""
        if len(self._session.output_shapes) == 3:
            return outputs[1], outputs[2]
        _, _, biases, terms, vote_biases, vote_terms = outputs
        return biases + self._vote_length * vote_biases, terms + self._vote_length * vote_terms


class NativeRoutingTerms(RoutingTerms):
    """Takes the terms from native code, which lays the windows' words end to end."""

    def _run(self, texts: Bags, windows: Windows, tables: Tables) -> Outputs:
        network = self._scorer.native
        assert network
        runs = windows.sizes.cumsum() * network.labels // _TERMS_AT_ONCE
        for batch in np.split(np.arange(len(runs)), np.flatnonzero(np.diff(runs)) + 1):
            read = Bags(texts.ids, windows.sizes[batch], windows.starts[batch])
            yield batch, network.terms(read, tables["network"])

    def _picked_terms(
        self, batches: Outputs, windows: Windows, wanted: Integers
    ) -> tuple[Floats, Floats]:
        words, biases = [], []
        for batch, (_, all_biases, all_terms) in batches:
            biases.append(np.take_along_axis(all_biases, wanted[batch], 1))
            of_words = wanted[batch].repeat(windows.sizes[batch], 0)
            words.append(np.take_along_axis(all_terms, of_words, 1))
        return np.concatenate(words), np.concatenate(biases)


def routing_terms_of(
    saved: SavedNetwork, scorer: Scorer, output: Output, threads: int
) -> RoutingTerms | None:
    """Return None if the network has no exact terms."""
    if not saved.terms_graph:
        return None
    if scorer.native:
        return NativeRoutingTerms(saved, scorer, output)
    return GraphRoutingTerms(saved, scorer, output, threads)


def _window_weights(windows: Windows, texts: Bags) -> Floats:
    """Return how much each word's window counts in its text's mean, [words, 1]."""
    weights = (windows.sizes / texts.sizes[windows.owners]).astype(np.float32)
    return np.repeat(weights, windows.sizes)[:, None]
