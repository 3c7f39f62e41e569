"""Score rows: the network reads their cleaned fields, and the row votes all that they hold."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from capstext.data.units import Example, as_texts
from capstext.errors import CapstextError
from capstext.outputs.scores import Scores
from capstext.scoring.encoder_session import WordEncoder
from capstext.scoring.scorer import Scorer
from capstext.scoring.text_vectors import small_blocks
from capstext.storage.network import SavedNetwork
from capstext.text.bags import Bags, Floats
from capstext.text.feature_columns import NotANumberError
from capstext.text.featuriser import Featuriser
from capstext.text.field_features import MAX_FIELD_WORDS, FieldWords
from capstext.text.row_reading import RowReading, field_weights
from capstext.text.row_votes import RowVotes
from capstext.text.windows import cut_windows


class ReadRows(NamedTuple):
    fields: list[str]  # cleaned, row after row
    features: list[Floats]  # each [rows, width]

    @classmethod
    def of(cls, rows: Sequence[str], reading: RowReading) -> "ReadRows":
        fields = [field for row in rows for field in reading.fields_of(row)]
        return cls(fields, cls.features_of(rows, reading))

    @staticmethod
    def features_of(rows: Sequence[str], reading: RowReading) -> list[Floats]:
        try:
            return reading.encoded_features(rows)
        except NotANumberError as error:
            raise CapstextError(f"{error} Give a number, or leave the cell blank.") from None


class RowScorer(Scorer):
    """Only `score` and `score_block` take rows. The other methods are still the network's."""

    def __init__(
        self, saved: SavedNetwork, threads: int, transformer: WordEncoder | None = None
    ) -> None:
        super().__init__(saved, threads, transformer)
        rule = saved.manifest.rows
        assert rule
        self.reading = rule.reading()
        self.row_votes = RowVotes.from_arrays(saved.arrays) if rule.has_votes else None
        self.reads_fields_apart = self.runtime.reads_fields_apart

    def score(self, examples: Iterable[Example]) -> Iterator[Scores]:
        return map(self.score_block, self.in_blocks(examples))

    def score_block(self, block: list[Example]) -> Scores:
        rows = list(as_texts(block))
        if not self.row_votes:
            return super().score_block([self.reading.joined(row) for row in rows])
        return Scores.join(
            self.remembering_states()._score_rows(part) for part in small_blocks(rows, str)
        )

    def network_texts(self, fields: list[str]) -> list[str]:
        """Return each field, or each row's joined. Either way a word has one offset in them all."""
        if self.reads_fields_apart:
            return fields
        count = self.reading.fields
        return ["\n".join(fields[first : first + count]) for first in range(0, len(fields), count)]

    def field_words(self, fields: list[str]) -> FieldWords:
        states = self.transformer if self.reads_fields_apart else None
        return field_words(fields, self.featuriser, states)

    def _score_rows(self, rows: list[str]) -> Scores:
        assert self.row_votes
        fields, features = ReadRows.of(rows, self.reading)
        network, _, sizes = super().score_block(list(self.network_texts(fields)))
        sizes = sizes.reshape(len(rows), -1)  # [rows, texts of a row]
        weighed = network.reshape(*sizes.shape, -1) * field_weights(sizes)[:, :, None]
        votes = self.row_votes.scores(self.field_words(fields), self.reading.fields, features)
        # A row with features is not empty, even if it has no words.
        filled = [sum(map(bool, self.reading.row_of(row).features)) for row in rows]
        return Scores(weighed.sum(1), votes, sizes.sum(1) + filled)


def field_words(
    fields: list[str], featuriser: Featuriser, states: WordEncoder | None
) -> FieldWords:
    """Number the words, and give each a frozen encoder's state or else any pretrained vector."""
    numbers = featuriser.numbers()
    whole = numbers.number(map(str.split, fields))
    distinct = ["a", *numbers.words[1:]]  # number 0 is for padding, and any word can stand there
    texts = whole.first(MAX_FIELD_WORDS)
    vectors = None
    if featuriser.pieces and states:
        vectors = np.empty((0, sum(featuriser.pieces.widths)), np.float32)
        if len(whole.ids):  # in the network's own windows, so that the encoder reads them once
            pieces = featuriser.pieces.of_words(distinct)[whole.ids]
            places = Bags.of(np.arange(len(whole.ids)), whole.sizes).first(MAX_FIELD_WORDS).ids
            vectors = np.asarray(states(pieces, cut_windows(whole).sizes)[places], np.float32)
    elif featuriser.pretrained and not featuriser.pieces:
        vectors = featuriser.vectors(distinct)[texts.ids]
    return FieldWords(distinct, texts, vectors)
