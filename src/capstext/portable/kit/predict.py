"""Predict with an exported capstext model, without capstext. README.md describes each step.

    pip install numpy onnxruntime regex 'tokenizers<0.24'
    python predict.py < texts.txt

Each line is a text, or for a tagger a sentence with spaces between its words. If the tagger
has learned to divide words where entities end, it does so, unless you pass --pretokenized.

The rules for text are in the other modules of the exported folder, which are capstext's own.
"""

import importlib
import json
import os
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, TypedDict
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

# ONNX Runtime reports to Microsoft unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

if TYPE_CHECKING:
    from tokenizers import Tokenizer

Label = str | int | float | bool
Floats = NDArray[np.float32]
Rows = list[list[int]]  # for each word, its rows of a table

PADDING = -1


class Answer(TypedDict, total=False):
    """A text gets a `label`, or several `labels`. A sentence gets `tokens` and their `tags`."""

    label: Label
    confidence: float
    labels: list[Label]
    tokens: list[str]
    tags: Sequence[Label]
    columns: dict[str, list[str]]
    confidences: list[float]


class Rules:
    """The modules of an exported folder: `rules.words` is its words.py.

    They become a package of their own, so they clash with no other module and no other export.
    """

    def __init__(self, folder: Path, names: list[str]) -> None:
        self._package = ModuleType(f"capstext_rules_{uuid4().hex}")
        self._package.__path__ = [str(folder.resolve())]
        sys.modules[self._package.__name__] = self._package
        # Without __pycache__, the folder stays one that a new export may replace.
        usual = sys.dont_write_bytecode
        sys.dont_write_bytecode = True
        try:
            for name in names:
                importlib.import_module(f".{name}", self._package.__name__)
        finally:
            sys.dont_write_bytecode = usual

    def __getattr__(self, name: str) -> ModuleType:
        module: ModuleType = getattr(self._package, name)
        return module


class Exported:
    """The model in an exported folder."""

    def __init__(self, folder: Path) -> None:
        self.settings = json.loads((folder / "preprocessing.json").read_bytes())
        self.labels: list[Label] = json.loads((folder / "labels.json").read_bytes())
        self.session = onnxruntime.InferenceSession(folder / "model.onnx")
        self.rules = Rules(folder, self.settings["modules"])

        tokenizer = _read_tokenizer(folder / "tokenizer.json")
        self.splitter = self.rules.splitting.Splitter(
            self.settings["word_style"],
            tokenizer,
            feeds_transformer=self.settings["window_pieces"] is not None,
            tokenises_whole_text=self.settings["tokenises_whole_text"],
        )
        self.inputs = GraphInputs(folder, self.rules, tokenizer, self.settings["window_pieces"])

        self.transitions = None
        if self.settings["scheme"]:
            tags = list(map(str, self.labels))
            self.transitions = self.rules.sequences.Transitions(tags, self.settings["scheme"])
        self.divider = None
        if "divisions" in self.settings["modules"]:
            divisions = json.loads((folder / "divisions.json").read_bytes())
            self.divider = self.rules.divisions.Divider(**divisions)
        # For each column that the labels lack, the function that gives a word its value there.
        self.column_fillers = {
            column: getattr(self.rules, name).column_filler((folder / f"{name}.json").read_bytes())
            for column, name in self.settings["column_modules"].items()
        }

    def predict(self, line: str | list[str]) -> Answer:
        """Answer a line, or a tagger's list of words, which may then hold spaces."""
        chunks = self.chunks(line) if isinstance(line, str) else line
        if self.settings["task"] == "tag":
            return self._tag(chunks)
        return self._classify(chunks)

    def chunks(self, line: str) -> list[str]:
        """Split a line at its spaces, and wherever the model has learned that entities end."""
        if not self.divider:
            return line.split()
        tokens = self.rules.words.visible(line).split()
        return [piece for token in tokens for piece in self.divider.pieces(token)]

    def words(self, chunks: list[str]) -> list[str]:
        """Return the words that the model reads."""
        if "identifiers" in self.settings["modules"]:
            normalised = list(map(self.rules.words.normalise, chunks))
            chunks = self.rules.identifiers.masked_words(normalised)
        if self.splitter.tokenises_whole_text:
            chunks = self.rules.splitting.with_opening_marked(chunks)
        words = [word for chunk in chunks for word in self.splitter.words_of(chunk)]
        return words[: self.settings["max_length"]]

    def run(self, words: list[str]) -> tuple[Floats, Floats]:
        """Return the graph's probabilities and logits, each [1 or words, labels]."""
        probabilities, logits = self.session.run(None, self.inputs.of(words))
        return probabilities, logits

    def probabilities(self, words: list[str]) -> Floats:
        """Return a text's probabilities, [labels]. A long text is scored in windows."""
        if not words:
            return np.array(self.settings["frequencies"])
        text = self.rules.bags.Bags.of(np.arange(len(words)), np.array([len(words)]))
        windows = self.rules.windows.cut_windows(text, self.settings["window_words"])
        window_logits = []
        for start, size in zip(windows.starts, windows.sizes, strict=True):
            _, logits = self.run(words[start : start + size])
            window_logits.append(logits[0])
        mean = np.average(window_logits, axis=0, weights=windows.sizes)
        if self.settings["thresholds"]:
            return np.asarray(np.exp(mean - np.logaddexp(0, mean)))  # the sigmoid
        return np.asarray(np.exp(mean - np.logaddexp.reduce(mean)))  # the softmax

    def _classify(self, chunks: list[str]) -> Answer:
        words = self.words(chunks)
        probabilities = self.probabilities(words)
        likeliest_first = np.argsort(-probabilities, kind="stable")
        best = likeliest_first[0]
        thresholds = self.settings["thresholds"]
        if not thresholds:
            return {"label": self.labels[best], "confidence": float(probabilities[best])}
        if not words:
            return {"labels": [], "confidences": []}
        is_given = probabilities >= thresholds
        if not self.settings["may_be_empty"]:
            is_given[best] = True
        given = [number for number in likeliest_first if is_given[number]]
        return {
            "labels": [self.labels[number] for number in given],
            "confidences": probabilities[given].tolist(),
        }

    def _tag(self, tokens: list[str]) -> Answer:
        labels, confidences = self._labels_of_words(self.words(tokens))
        names = self.settings["columns"]
        if not names:
            return {"tokens": tokens, "tags": labels, "confidences": confidences}
        rows = self._column_values(tokens, list(map(str, labels)))
        return {
            "tokens": tokens,
            "tags": [" ".join(row) for row in rows],
            "columns": {name: [row[place] for row in rows] for place, name in enumerate(names)},
            "confidences": confidences,
        }

    def _labels_of_words(self, words: list[str]) -> tuple[list[Label], list[float]]:
        """Return each word's label, and its confidence."""
        if not words:
            return [], []
        probabilities, _ = self.run(words)
        if self.transitions:
            sizes = np.array([len(words)])
            best = self.transitions.likeliest(probabilities, sizes)
            lattice = self.rules.sequences.Lattice(self.transitions, probabilities, sizes)
            probabilities = lattice.marginals
        else:
            best = probabilities.argmax(1)
        confidences = probabilities[np.arange(len(words)), best]
        return [self.labels[number] for number in best], confidences.tolist()

    def _column_values(self, tokens: list[str], labels: list[str]) -> list[list[str]]:
        """Divide each label into its columns, and fill those that the labels lack."""
        names = self.settings["columns"]
        has_label_columns = len(names) > len(self.column_fillers)
        rows = []
        for place, (token, label) in enumerate(zip(tokens, labels, strict=True)):
            values = label.split(" ") if has_label_columns else []
            for column, fill in self.column_fillers.items():
                is_first = place == 0
                value = fill(self.rules.words.visible(token), label, is_first)
                values.insert(names.index(column), value or "_")
            rows.append(values)
        return rows


class GraphInputs:
    """Turns words into the graph's inputs, which are rows of its tables."""

    def __init__(
        self, folder: Path, rules: Rules, tokenizer: "Tokenizer | None", window_pieces: int | None
    ) -> None:
        vocabulary = json.loads((folder / "vocabulary.json").read_bytes())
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


def _read_tokenizer(path: Path) -> "Tokenizer | None":
    if not path.exists():
        return None
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _padded(rows: Rows) -> NDArray[np.int64]:
    longest = max(map(len, rows))
    return np.array([each + [PADDING] * (longest - len(each)) for each in rows], np.int64)


def main() -> None:
    model = Exported(Path(__file__).parent)
    if "--pretokenized" in sys.argv[1:]:
        model.divider = None
    for line in sys.stdin.buffer:
        print(json.dumps(model.predict(line.decode("utf-8-sig"))), flush=True)


if __name__ == "__main__":
    main()
