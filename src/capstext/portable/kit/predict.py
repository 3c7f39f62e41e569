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
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any, TypedDict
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
Json = dict[str, Any]
Rows = list[list[int]]  # for each word, its rows of a table

PADDING = -1


class Answer(TypedDict, total=False):
    """A text gets a `label`, or several `labels`. A sentence gets `tokens` and their `tags`.

    A parser adds their `heads`, which count from 1 with 0 for the root, and their `relations`.
    """

    label: Label
    confidence: float
    labels: list[Label]
    tokens: list[str]
    tags: Sequence[Label]
    columns: dict[str, list[str]]
    confidences: list[float]
    heads: list[int]
    relations: list[str]
    arc_confidences: list[float]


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
        self.settings = _read_json(folder / "preprocessing.json")
        self.labels: list[Label] = _read_json(folder / "labels.json")
        self.rules = Rules(folder, self.settings["modules"])

        self.scorer: Part | Stages
        if "stages" in self.settings["modules"]:
            self.scorer = Stages(folder, self.rules)
            self.settings |= self.scorer.settings["answers"]
        elif "parsing" in self.settings["modules"]:
            self.scorer = ParsingPart(folder)
        else:
            self.scorer = Part(folder)

        self.transitions = None
        if self.settings["scheme"]:
            tags = list(map(str, self.labels))
            self.transitions = self.rules.sequences.Transitions(tags, self.settings["scheme"])
        self.divider = None
        if "divisions" in self.settings["modules"]:
            divisions = _read_json(folder / "divisions.json")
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
            answer = self._tag(chunks)
            if isinstance(self.scorer, ParsingPart):
                answer.update(self.scorer.tree(chunks))
            return answer
        return self._classify(chunks)

    def chunks(self, line: str) -> list[str]:
        """Split a line at its spaces, and wherever the model has learned that entities end."""
        if not self.divider:
            return line.split()
        tokens = self.rules.words.visible(line).split()
        return [piece for token in tokens for piece in self.divider.pieces(token)]

    def probabilities(self, chunks: list[str]) -> Floats | None:
        """Return [1 or words, labels], or None if there are no words."""
        logits = self.scorer.logits(chunks)
        return None if logits is None else _activated(logits, self.settings)

    def _classify(self, chunks: list[str]) -> Answer:
        rows = self.probabilities(chunks)
        if self.settings["thresholds"]:
            return {"labels": [], "confidences": []} if rows is None else self._label_set(rows[0])
        frequencies = np.array(self.settings["frequencies"], np.float32)
        probabilities = frequencies if rows is None else rows[0]
        best = np.argmax(self._boosted(probabilities))
        return {"label": self.labels[best], "confidence": float(probabilities[best])}

    def _boosted(self, probabilities: Floats) -> Floats:
        return probabilities * np.array(self.settings["boosts"] or 1, np.float32)

    def _label_set(self, probabilities: Floats) -> Answer:
        likeliest_first = np.argsort(-probabilities, kind="stable")
        is_given = probabilities >= self.settings["thresholds"]
        if not self.settings["may_be_empty"]:
            is_given[likeliest_first[0]] = True
        given = [number for number in likeliest_first if is_given[number]]
        return {
            "labels": [self.labels[number] for number in given],
            "confidences": probabilities[given].tolist(),
        }

    def _tag(self, tokens: list[str]) -> Answer:
        labels, confidences = self._labels_of_words(tokens)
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

    def _labels_of_words(self, tokens: list[str]) -> tuple[list[Label], list[float]]:
        """Return each word's label, and its confidence."""
        probabilities = self.probabilities(tokens)
        if probabilities is None:
            return [], []
        if self.transitions:
            sizes = np.array([len(tokens)])
            best = self.transitions.likeliest(self._boosted(probabilities), sizes)
            lattice = self.rules.sequences.Lattice(self.transitions, probabilities, sizes)
            confidences = lattice.marginals[np.arange(len(tokens)), best]
        else:
            best, confidences = probabilities.argmax(1), probabilities.max(1)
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


class Stages:
    """A model of several parts, of which each reads only what the cheaper ones doubt."""

    def __init__(self, folder: Path, rules: Rules) -> None:
        self.settings = _read_json(folder / "stages.json")
        self._rules = rules
        self._stages = [SimpleNamespace(**stage) for stage in self.settings["stages"]]
        self._parts = [Part(folder, stage.prefix) for stage in self._stages]
        self._known_words = frozenset(self.settings["known_words"])
        self._log_frequencies = np.array(self.settings["log_frequencies"], np.float32)
        self._scales = np.array(self.settings["scales"], np.float32)
        self._offsets = np.array(self.settings["offsets"], np.float32)

    def logits(self, chunks: list[str]) -> Floats | None:
        """Return [1 or words, labels], or None if the first part finds no words."""
        unseen = None
        if self._parts[0].settings["task"] == "tag":
            unseen = self._rules.stages.unseen_words(chunks, self._known_words)
        of_parts: list[Floats] = []
        for stage, part in zip(self._stages, self._parts, strict=True):
            own = part.logits(chunks)
            if own is not None:
                of_parts.append(own - np.array(stage.log_label_weights, np.float32))
            elif of_parts:  # this part's tokeniser drops every word
                of_parts.append(np.array([stage.empty_logits], np.float32))
            else:
                return None
            logits = self._rules.stages.stage_logits(stage, of_parts, unseen, self._log_frequencies)
            may_stop = self.settings["effort"] == "balanced"
            if may_stop and self._doubt(logits, unseen) <= stage.max_doubt:
                break
        calibrated: Floats = logits * self._scales[logits.argmax(1), None] + self._offsets
        return calibrated

    def _doubt(self, logits: Floats, unseen: NDArray[np.bool_] | None) -> np.float32:
        rules, answers = self._rules.stages, self.settings["answers"]
        errors_of = rules.set_errors if answers["thresholds"] else rules.label_errors
        errors = errors_of(_activated(logits, answers)).sum(keepdims=True)
        return np.float32(rules.doubts_from(errors, np.array([len(logits)]), unseen)[0])


class Part:
    """One graph, and its way of reading words. The names of its files start with `prefix`."""

    def __init__(self, folder: Path, prefix: str = "") -> None:
        self.settings = _read_json(folder / f"{prefix}preprocessing.json")
        self.session = onnxruntime.InferenceSession(folder / f"{prefix}model.onnx")
        self.output_names = [output.name for output in self.session.get_outputs()]
        self._run = lru_cache(1)(self._outputs)  # a parser asks for more of the same run
        self.rules = Rules(folder, self.settings["modules"])

        tokenizer = _read_tokenizer(folder / f"{prefix}tokenizer.json")
        self.splitter = self.rules.splitting.Splitter(
            self.settings["word_style"],
            tokenizer,
            feeds_transformer=self.settings["window_pieces"] is not None,
            tokenises_whole_text=self.settings["tokenises_whole_text"],
        )
        vocabulary = _read_json(folder / f"{prefix}vocabulary.json")
        self.inputs = GraphInputs(vocabulary, self.rules, tokenizer, self.settings["window_pieces"])

    def words(self, chunks: list[str]) -> list[str]:
        """Return the words that the graph reads."""
        if "identifiers" in self.settings["modules"]:
            normalised = list(map(self.rules.words.normalise, chunks))
            chunks = self.rules.identifiers.masked_words(normalised)
        if self.splitter.tokenises_whole_text:
            chunks = self.rules.splitting.with_opening_marked(chunks)
        words = [word for chunk in chunks for word in self.splitter.words_of(chunk)]
        return words[: self.settings["max_length"]]

    def logits(self, chunks: list[str]) -> Floats | None:
        """Return [1 or words, labels], or None if there are no words."""
        words = self.words(chunks)
        return self._in_windows(words, "logits") if words else None

    def _in_windows(self, words: list[str], output: str) -> Floats:
        text = self.rules.bags.Bags.of(np.arange(len(words)), np.array([len(words)]))
        windows = self.rules.windows.cut_windows(text, self.settings["window_words"])
        is_tagger = self.settings["task"] == "tag"
        reach = self.settings["reach"] if is_tagger else 0
        read, before = self.rules.windows.with_context(text, windows, reach)
        of_windows = [
            self._run(tuple(words[start : start + size]))[output]
            for start, size in zip(read.starts, read.sizes, strict=True)
        ]
        if is_tagger:
            own = zip(of_windows, before, windows.sizes, strict=True)
            return np.concatenate([rows[first : first + size] for rows, first, size in own])
        return np.asarray(np.average(of_windows, axis=0, weights=windows.sizes), np.float32)

    def _outputs(self, words: tuple[str, ...]) -> dict[str, Floats]:
        values = self.session.run(None, self.inputs.of(list(words)))
        return dict(zip(self.output_names, values, strict=True))


class ParsingPart(Part):
    """A tagger with a parser, which reads any transformer's states and may weigh in on the tags."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        arcs, relations = (
            partial(onnxruntime.InferenceSession(folder / name).run, None)
            for name in ("parser_arcs.onnx", "parser_relations.onnx")
        )
        table, tables = np.load(folder / "parser_features.npy"), _read_json(folder / "parsing.json")
        self._parser = self.rules.parsing.SentenceParser(table, arcs, relations, **tables)
        self._read = lru_cache(1)(self._reading)  # once, for the tags and the tree

    def logits(self, chunks: list[str]) -> Floats | None:
        logits = super().logits(chunks)
        if logits is None or not self._parser.tag_weights:
            return logits
        of_network = self._in_windows(self.words(chunks), "network_logits")
        joined: Floats = self._parser.with_own_tags(of_network, self._read(tuple(chunks)))
        return logits - of_network + joined

    def tree(self, chunks: list[str]) -> Answer:
        parses = self._parser.trees(self._read(tuple(chunks)))
        return {
            "heads": parses.heads.tolist(),
            "relations": parses.relations,
            "arc_confidences": parses.confidences.tolist(),
        }

    def _reading(self, chunks: tuple[str, ...]) -> Any:
        states = None
        if chunks and "states" in self.output_names:
            states = self._run(tuple(self.words(list(chunks))))["states"]
        return self._parser.read([chunks], states)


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


def _activated(logits: Floats, settings: Json) -> Floats:
    """Turn logits into probabilities, [rows, labels]: by the sigmoid for sets, or the softmax."""
    if settings["thresholds"]:
        return np.asarray(np.exp(-np.logaddexp(0, -logits)))
    powers = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(powers / powers.sum(1, keepdims=True))


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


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
