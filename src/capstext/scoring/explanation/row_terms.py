"""The terms of a model of rows. A feature's cell counts as one more word."""

from copy import copy
from typing import Self

import numpy as np

from capstext.data.units import by_sentence
from capstext.outputs.output import Output
from capstext.outputs.scores import Scores
from capstext.scoring.cascade import AnyScorer
from capstext.scoring.explanation.occlusion import Occlusion
from capstext.scoring.explanation.sources import NetworkTerms, PlacedWords, placed, text_starts
from capstext.scoring.explanation.terms import Floats, Terms, label_pairs
from capstext.scoring.row_scorer import ReadRows, RowScorer
from capstext.scoring.scorer import Scorer
from capstext.scoring.text_vectors import small_blocks
from capstext.scoring.word_cache import Tables
from capstext.storage.network import SavedNetwork
from capstext.text.bags import Bags, Integers, spans
from capstext.text.field_features import MAX_FIELD_WORDS
from capstext.text.fielded import FieldedText
from capstext.text.row_reading import field_weights


class RowTerms(NetworkTerms):
    """Routing's terms are in logits, and the row votes' are added to them."""

    _scorer: RowScorer

    def __init__(self, saved: SavedNetwork, scorer: Scorer, output: Output, threads: int) -> None:
        assert isinstance(scorer, RowScorer)
        super().__init__(saved, scorer, output, threads)
        self._output = output
        self._reading = scorer.reading

    @property
    def logits_per_unit(self) -> float:
        return 1.0

    def routing_with(self, scorer: Scorer) -> Self:
        assert isinstance(scorer, RowScorer)
        other = copy(super().routing_with(scorer))
        other._scorer = scorer
        return other

    def words_in(self, texts: list[str]) -> PlacedWords:
        starts, ends = self._places(texts)
        (kept,) = np.nonzero(ends > starts)
        kept = kept[starts[kept].argsort()]
        return placed(texts, starts[kept], ends[kept])

    def of_texts(self, texts: list[str], pairs: Integers) -> tuple[Terms, PlacedWords]:
        words = self.words_in(texts)
        if not self.routing:
            return self.by_occlusion(self._scorer, self._output, texts, words, pairs), words
        parts = []
        for rows in small_blocks(range(len(texts)), texts.__getitem__):
            remembering = self.routing_with(self._scorer.remembering_states())
            parts.append(remembering._by_routing([texts[row] for row in rows], pairs[rows]))
        return Terms(*map(np.concatenate, zip(*parts, strict=True))), words

    def by_occlusion(
        self,
        scorer: AnyScorer,
        output: Output,
        texts: list[str],
        words: PlacedWords,
        pairs: Integers,
    ) -> Terms:
        rescorer = _RowRescorer(scorer, list(map(self._reading.row_of, texts)), words)
        return Occlusion(output, rescorer).of_texts(rescorer.numbered, {}, pairs)

    def _by_routing(self, rows: list[str], pairs: Integers) -> Terms:
        assert self.routing
        scorer, output = self._scorer, self._output
        scores = scorer.score_block(list(rows))
        probabilities = output.probabilities(scores)
        decisions = output.decode(probabilities, scores.sizes, None)
        labels = label_pairs(probabilities, decisions.label_numbers, pairs)

        fields, features = ReadRows.of(rows, self._reading)
        numbered, tables = scorer.look_up(map(str.split, scorer.network_texts(fields)))
        shares = field_weights(numbered.sizes.reshape(len(rows), -1))  # [rows, texts of a row]
        of_network = self.routing(numbered, tables, labels.repeat(shares.shape[1], 0))
        assert of_network.biases is not None
        factors = self.routing.logits_per_length * shares.reshape(-1, 1)
        of_words = of_network.words * factors[numbered.owners()]
        of_features = np.zeros((len(rows), len(features), 2))
        biases = (of_network.biases * factors).reshape(len(rows), -1, 2).sum(1)
        # The network's bias holds the labels' offsets, unless it had nothing to read.
        offsets = np.array(output.manifest.offsets or [0.0] * scorer.label_count)
        biases += (offsets - offsets.mean())[labels] * (1 - shares.sum(1, keepdims=True))

        if scorer.row_votes:
            weight = output.manifest.calibration.ngrams
            words = scorer.field_words(fields)
            votes = scorer.row_votes.terms(words, self._reading.fields, features, labels)
            whole = scorer.featuriser.numbers().number(map(str.split, fields))
            of_words[spans(whole.starts, whole.sizes.clip(0, MAX_FIELD_WORDS))] += (
                weight * votes.words
            )
            of_features += weight * votes.features
            biases += weight * votes.biases

        entries = np.concatenate([of_words, of_features.reshape(-1, 2)])
        listed = self._gathered(rows, entries, biases)
        totals = biases.copy()
        np.add.at(totals, self.words_in(rows).owners, listed)
        confidences = probabilities[np.arange(len(rows)), labels[:, 0]]
        return Terms(labels, confidences, totals, biases, listed)

    def _gathered(self, rows: list[str], entries: Floats, biases: Floats) -> Floats:
        """Take the terms of `_places` to those of `words_in`. A blank feature's go to `biases`."""
        starts, ends = self._places(rows)
        count = len(self._reading.features)
        first_feature = len(starts) - len(rows) * count
        is_blank_feature = (ends == starts) & (np.arange(len(starts)) >= first_feature)
        (blanks,) = is_blank_feature.nonzero()
        np.add.at(biases, (blanks - first_feature) // max(count, 1), entries[blanks])
        # One character may be read as several words, of which only the first has any text.
        (kept,) = np.nonzero(ends > starts)
        entries = np.where(is_blank_feature[:, None], 0, entries)
        merged = np.add.reduceat(entries, kept) if len(kept) else entries[:0]
        return merged[starts[kept].argsort()]

    def _places(self, texts: list[str]) -> tuple[Integers, Integers]:
        """Locate the words as they are read, and then all the features, in the joined texts."""
        reading = self._reading
        fields: list[str] = []
        field_starts: list[int] = []
        features: list[tuple[int, int]] = []
        for row, first in zip(map(reading.row_of, texts), text_starts(texts).tolist(), strict=True):
            starts = [first + start for start in row.starts]
            fields += reading.fields_of(row)
            field_starts += [starts[field] for field in reading.order_of(row)]
            cells = zip(starts[reading.fields :], row.features, strict=True)
            features += [(start, start + len(cell)) for start, cell in cells]
        found = placed(fields, *self._offsets.find(" ".join(fields)))
        shifts = (np.array(field_starts, np.intp) - text_starts(fields))[found.owners]
        feature_starts, feature_ends = np.array(features, np.intp).reshape(-1, 2).T
        return (
            np.append(found.starts + shifts, feature_starts),
            np.append(found.ends + shifts, feature_ends),
        )


class _RowRescorer:
    """Numbers words by their places, and blanks those that are left out of a row."""

    def __init__(self, scorer: AnyScorer, rows: list[FieldedText], words: PlacedWords) -> None:
        self._scorer = scorer
        self._rows = rows
        shifts = text_starts(rows)[words.owners]
        self._owners = words.owners
        self._bounds = np.column_stack([words.starts - shifts, words.ends - shifts])
        sizes = np.bincount(words.owners, minlength=len(rows))
        self.numbered = Bags.of(np.arange(len(words.owners)), sizes)

    def score_numbered(self, numbered: Bags, tables: Tables) -> Scores:
        rows = map(self._with_only, by_sentence(numbered.ids, numbered.sizes))
        return Scores.join(self._scorer.score(rows))

    def _with_only(self, numbers: Integers) -> str:
        if not len(numbers):
            return ""
        owner = self._owners[numbers[0]]
        row = self._rows[owner]
        text = str(row)
        for start, end in self._bounds[np.setdiff1d(self.numbered.take(owner[None]).ids, numbers)]:
            text = text[:start] + " " * (end - start) + text[end:]
        places = zip(row.starts, row.cells, strict=True)
        cells = [text[start : start + len(cell)].strip() for start, cell in places]
        return FieldedText.of(cells[: len(row.fields)], cells[len(row.fields) :])
