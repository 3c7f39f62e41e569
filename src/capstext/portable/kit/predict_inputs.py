"""From words to a graph's inputs: section 2 of README.md."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .predict_files import Json
from .predict_rules import Rules

if TYPE_CHECKING:
    from tokenizers import Tokenizer


Rows = list[list[int]]  # for each word, its rows of a table

PADDING = -1


class GraphInputs:
    """Turns words into the graph's inputs, which are rows of its tables."""

    def __init__(
        self,
        vocabulary: Json,
        rules: Rules,
        tokenizer: "Tokenizer | None",
        window_pieces: int | None,
    ) -> None:
        self._rules = rules
        self._tokenizer = tokenizer
        self._piece_rows = np.array(vocabulary.get("piece_rows", []), np.int64)
        self._layout = None
        if window_pieces:
            layout = rules.piece_windows.PieceLayout
            self._layout = layout(tokenizer, self._piece_rows, window_pieces)
        self._word_lookup = None
        if "pretrained" in vocabulary:
            self._word_lookup = rules.word_lookup.WordLookup(vocabulary["pretrained"])
        self._feature_rows: dict[str, dict[str, int]] = {
            kind: {name: row for row, name in enumerate(vocabulary[kind], 1)}
            for kind in ("spellings", "ngrams", "forms")
            if kind in vocabulary
        }
        self._pair_rows: dict[int, int] | None = None
        if "pairs" in vocabulary:
            keys = [before << 32 | word for before, word in vocabulary["pairs"]]
            self._pair_rows = {key: row for row, key in enumerate(keys, 1)}

    def of(self, words: list[str]) -> dict[str, NDArray[np.int64]]:
        inputs = self._pretrained(words)
        for kind, rows in self._feature_rows.items():
            inputs[kind] = [
                [rows.get(name, 0) for name in self._features(kind, word)] for word in words
            ]
        if self._pair_rows is not None:
            forms = np.array([ngrams[0] for ngrams in inputs["ngrams"]])
            keys = self._rules.feature_names.pair_keys(forms, text_starts=np.array([0]))
            inputs["pairs"] = [[self._pair_rows.get(key, 0)] for key in keys.tolist()]
        return {name: _padded(rows) for name, rows in inputs.items()}

    def _pretrained(self, words: list[str]) -> dict[str, Rows]:
        if self._layout:
            windows = self._layout.windows(self._layout.of_words(words), np.array([len(words)]))
            pieces = zip(windows.rows.tolist(), windows.sizes, strict=True)
            places = windows.words.ids.tolist()
            word_bounds = pairwise([*windows.words.starts, len(places)])
            return {
                "pieces": [rows[:size] for rows, size in pieces],
                "places": [places[start:end] for start, end in word_bounds],
            }
        if self._tokenizer:
            ids = [self._rules.piece_windows.piece_ids(self._tokenizer, word) for word in words]
            return {"pretrained": [self._piece_rows[each].tolist() or [0] for each in ids]}
        if self._word_lookup:
            return {"pretrained": [[row] for row in self._word_lookup.bags(words).ids.tolist()]}
        return {}

    def _features(self, kind: str, word: str) -> list[str]:
        names = self._rules.feature_names
        if kind == "forms":
            return list(names.whole_word(word))
        if kind == "ngrams":
            return list(names.plain_ngrams(word) if self._layout else names.character_ngrams(word))
        if names.SYLLABLES in self._feature_rows["spellings"]:
            return [*names.spelling(word), *names.syllables(word)]
        return list(names.spelling(word))


def _padded(rows: Rows) -> NDArray[np.int64]:
    longest = max(map(len, rows))
    return np.array([each + [PADDING] * (longest - len(each)) for each in rows], np.int64)
