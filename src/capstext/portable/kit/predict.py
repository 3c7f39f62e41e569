"""Predict with an exported capstext model, without capstext. README.md describes each step.

    pip install numpy onnxruntime regex 'tokenizers<0.24'
    python predict.py < texts.txt

Each line is a text, or for a tagger a sentence with spaces between its words. If the tagger
has learned to divide words where entities end, it does so, unless you pass --pretokenized.

A classifier also takes records, with --csv or --jsonl. One of several columns takes only those.

The rules for text are in the other modules of the exported folder, which are capstext's own.
"""

import csv
import importlib
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain, pairwise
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
Example = str | list[str]  # a text, which may remember a row's cells, or its chunks
# A text; a record; or a list, of a row's cells if the model has several columns, or else of words.
Given = str | Mapping[str, object] | list[str]

_Matrix = tuple[tuple[int, ...], ...]

PADDING = -1
_REMEMBERED_WINDOWS = 16
DELIMITERS = ",", ";", "\t", "|"


class Answer(TypedDict, total=False):
    """A text gets a `label`, or several `labels`. A sentence gets `tokens` and their `tags`.

    A number is a `value` from `low` to `high`. A parser adds the words' `heads`, which count
    from 1 with 0 for the root, and their `relations`.
    """

    label: Label | None
    confidence: float
    value: float
    low: float
    high: float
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


def load(folder: Path) -> "Exported | SeveralTargets":
    """Open the model in an exported folder."""
    has_several = "targets" in _read_json(folder / "preprocessing.json")
    return SeveralTargets(folder) if has_several else Exported(folder)


class Exported:
    """A model of one target. The names of its files start with `prefix`."""

    def __init__(self, folder: Path, prefix: str = "", encoders: "Encoders | None" = None) -> None:
        self.settings = _read_json(folder / f"{prefix}preprocessing.json")
        if "targets" in self.settings:
            raise ValueError("This model has several targets. Open it with load(folder).")
        self.labels: list[Label] = _read_json(folder / f"{prefix}labels.json")
        self.rules = Rules(folder, self.settings["modules"])

        self.scorer: Part | Stages
        if "stages" in self.settings["modules"]:
            self.scorer = Stages(folder, self.rules, prefix, encoders)
            self.settings |= self.scorer.settings["answers"]
        elif "parsing" in self.settings["modules"]:
            self.scorer = ParsingPart(folder)
        else:
            self.scorer = _part_in(folder, prefix, encoders)
        self.decoder = Decoder(self.labels, self.settings, self.rules)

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

    def predict(self, given: Given) -> Answer:
        """Answer a text or a record; or a tagger's line, or its words, which may hold spaces."""
        if self.settings["task"] != "tag":
            logits = self.scorer.logits(_text_in(given, self.settings, self.rules))
            return self.decoder.answer(self.decoder.probabilities(logits), is_empty=logits is None)
        chunks = self.chunks(given) if isinstance(given, str) else list(given)
        answer = self._tag(chunks)
        if isinstance(self.scorer, ParsingPart):
            answer.update(self.scorer.tree(chunks))
        return answer

    def chunks(self, line: str) -> list[str]:
        """Split a line at its spaces, and wherever the model has learned that entities end."""
        if not self.divider:
            return line.split()
        tokens = self.rules.words.visible(line).split()
        return [piece for token in tokens for piece in self.divider.pieces(token)]

    def probabilities(self, example: Example) -> Floats | None:
        """Return [1 or words, labels], or None if there are no words."""
        logits = self.scorer.logits(example)
        return None if logits is None else _activated(logits, self.settings)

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
            best = self.transitions.likeliest(probabilities * self.decoder.boosts, sizes)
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


class Decoder:
    """Takes a whole text's logits to its answer."""

    def __init__(self, labels: list[Label], settings: Json, rules: Rules) -> None:
        self.labels = labels
        self.boosts = np.array(settings["boosts"] or 1, np.float32)
        self._settings = settings
        self._rules = rules
        self._scale = SimpleNamespace(**settings["number"]) if "number" in settings else None

    def probabilities(self, logits: Floats | None) -> NDArray[np.floating]:
        """Return one for each label. For a number they are 0 and that number."""
        if logits is None:
            return np.array(self._settings["frequencies"], float)
        if self._scale:
            lead = np.asarray(logits[:, 1] - logits[:, 0], float)
            return np.append(0, self._rules.number_scale.from_deviations(lead, self._scale))
        return np.asarray(_activated(logits, self._settings)[0])

    def best(self, probabilities: NDArray[np.floating]) -> int:
        return int(np.argmax(probabilities * self.boosts))

    def answer(self, probabilities: NDArray[np.floating], *, is_empty: bool) -> Answer:
        if self._scale:
            return self._number(probabilities[1:], self._scale)
        if self._settings["thresholds"]:
            return {"labels": [], "confidences": []} if is_empty else self._label_set(probabilities)
        best = self.best(probabilities)
        return {"label": self.labels[best], "confidence": float(probabilities[best])}

    def _label_set(self, probabilities: NDArray[np.floating]) -> Answer:
        likeliest_first = np.argsort(-probabilities, kind="stable")
        is_given = probabilities >= self._settings["thresholds"]
        if not self._settings["may_be_empty"]:
            is_given[likeliest_first[0]] = True
        given = [number for number in likeliest_first if is_given[number]]
        return {
            "labels": [self.labels[number] for number in given],
            "confidences": probabilities[given].tolist(),
        }

    def _number(self, number: NDArray[np.floating], scale: SimpleNamespace) -> Answer:
        ends = self._rules.number_scale.intervals(number, scale, self._settings["errors"])
        figures = np.append(number, ends)
        value, low, high = figures.round(self._settings["decimals"]).tolist()
        answer: Answer = {"value": value, "low": low, "high": high}
        if scale.is_rating:
            answer["label"] = round(value)
        return answer


class SeveralTargets:
    """A model with an answer for each target. An encoder that they share reads a text once."""

    def __init__(self, folder: Path) -> None:
        self.settings = _read_json(folder / "preprocessing.json")
        self.rules = Rules(folder, self.settings["modules"])
        self._targets = {target["name"]: target for target in self.settings["targets"]}
        self._reading = self.settings["rows"] and _reading_of(self.settings["rows"], self.rules)
        encoders: Encoders = {}
        self._networks = {
            name: Exported(folder, target["prefix"], encoders)
            for name, target in self._targets.items()
            if not target["link"]
        }
        self._decoders = {
            name: Decoder(target["labels"], target["answers"], self.rules)
            if target["link"]
            else self._networks[name].decoder
            for name, target in self._targets.items()
        }
        linked = (name for name in self._targets if name not in self._networks)
        self._link_tables = {name: self._link_table(name) for name in linked}
        children = (name for name, target in self._targets.items() if target["parent"])
        self._children = sorted(children, key=self._ancestors)

    def predict(self, given: Given) -> dict[str, Answer]:
        """Answer a text or a record."""
        text = _text_in(given, self.settings, self.rules)
        logits = {name: network.scorer.logits(text) for name, network in self._networks.items()}
        found = {name: self._decoders[name].probabilities(own) for name, own in logits.items()}
        for name in self._link_tables:
            found[name] = self._following(name, text, found)

        withheld = set()
        for name in self._children:
            parent, decoder = self._targets[name]["parent"], self._decoders[name]
            own = parent["children"][self._decoders[parent["name"]].best(found[parent["name"]])]
            allowed = self.rules.links.allowed_table([own], len(decoder.labels))
            (found[name],) = self.rules.links.within_parents(
                found[name][None], allowed, decoder.boosts
            )
            if parent["name"] in withheld or decoder.best(found[name]) not in own:
                withheld.add(name)

        is_empty = next(iter(logits.values())) is None
        answers = {
            name: decoder.answer(found[name], is_empty=is_empty)
            for name, decoder in self._decoders.items()
        }
        for name in withheld:
            answers[name]["label"] = None
        return answers

    def _link_table(self, name: str) -> Floats:
        """Give each label's probability by the source's label and the feature's value."""
        link, rules = self._targets[name]["link"], self.rules.links
        sources, labels = (len(self._decoders[each].labels) for each in (link["source"], name))
        values = 0
        if link["feature"] is not None:
            values = len(self._reading.features[link["feature"]].values)
        table: Floats = rules.chances(rules.count_table(link["counts"], sources, values, labels))[0]
        return table

    def _following(self, name: str, text: str, found: Mapping[str, NDArray[np.floating]]) -> Floats:
        link, table = self._targets[name]["link"], self._link_tables[name]
        value = 0
        if link["feature"] is not None:
            marks = self._reading.encoded_features([text])[link["feature"]]
            (value,) = self.rules.links.value_numbers(marks[:, : table.shape[1] - 1])
        return np.asarray(found[link["source"]] @ table[:, value], np.float32)

    def _ancestors(self, name: str) -> int:
        parent = self._targets[name]["parent"]
        return 1 + self._ancestors(parent["name"]) if parent else 0


class Stages:
    """A model of several parts, of which each reads only what the cheaper ones doubt."""

    def __init__(
        self, folder: Path, rules: Rules, prefix: str, encoders: "Encoders | None"
    ) -> None:
        self.settings = _read_json(folder / f"{prefix}stages.json")
        self._rules = rules
        self._stages = [SimpleNamespace(**stage) for stage in self.settings["stages"]]
        self._parts = [_part_in(folder, prefix + stage.prefix, encoders) for stage in self._stages]
        self._known_words = frozenset(self.settings["known_words"])
        self._log_frequencies = np.array(self.settings["log_frequencies"], np.float32)
        self._scales = np.array(self.settings["scales"], np.float32)
        self._offsets = np.array(self.settings["offsets"], np.float32)

    def logits(self, example: Example) -> Floats | None:
        """Return [1 or words, labels], or None if the first part finds no words."""
        unseen = None
        if self._parts[0].settings["task"] == "tag":
            unseen = self._rules.stages.unseen_words(example, self._known_words)
        of_parts: list[Floats] = []
        for stage, part in zip(self._stages, self._parts, strict=True):
            own = part.logits(example)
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
        if "number" in answers:  # no part can tell which of its numbers are good
            return np.float32(1)
        errors_of = rules.set_errors if answers["thresholds"] else rules.label_errors
        errors = errors_of(_activated(logits, answers)).sum(keepdims=True)
        return np.float32(rules.doubts_from(errors, np.array([len(logits)]), unseen)[0])


class Encoder:
    """A transformer that several targets share. It remembers the states of one row's fields."""

    def __init__(self, folder: Path, prefix: str) -> None:
        self.tokenizer = _read_tokenizer(folder / f"{prefix}tokenizer.json")
        self._session = onnxruntime.InferenceSession(folder / f"{prefix}model.onnx")
        self.states = lru_cache(_REMEMBERED_WINDOWS)(self._states)

    def _states(self, pieces: _Matrix, places: _Matrix) -> Floats:
        inputs = {"pieces": np.array(pieces, np.int64), "places": np.array(places, np.int64)}
        states: Floats = self._session.run(None, inputs)[0]
        return states


Encoders = dict[str, Encoder]  # by their prefixes


def _part_in(folder: Path, prefix: str, encoders: Encoders | None) -> "Part":
    reads_rows = _read_json(folder / f"{prefix}preprocessing.json")["rows"]
    return (RowPart if reads_rows else Part)(folder, prefix, encoders)


class Part:
    """One graph, and its way of reading words. The names of its files start with `prefix`."""

    def __init__(self, folder: Path, prefix: str = "", encoders: Encoders | None = None) -> None:
        self.settings = _read_json(folder / f"{prefix}preprocessing.json")
        self.session = onnxruntime.InferenceSession(folder / f"{prefix}model.onnx")
        self.output_names = [output.name for output in self.session.get_outputs()]
        self._run = lru_cache(_REMEMBERED_WINDOWS)(self._outputs)  # for a parser, and row votes
        self.rules = Rules(folder, self.settings["modules"])

        tokenizer = _read_tokenizer(folder / f"{prefix}tokenizer.json")
        self._encoder = None
        if name := self.settings["encoder"]:
            encoders = {} if encoders is None else encoders
            self._encoder = encoders[name] = encoders.get(name) or Encoder(folder, name)
            tokenizer = self._encoder.tokenizer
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
        return self.all_words(chunks)[: self.settings["max_length"]]

    def all_words(self, chunks: list[str]) -> list[str]:
        if "identifiers" in self.settings["modules"]:
            normalised = list(map(self.rules.words.normalise, chunks))
            chunks = self.rules.identifiers.masked_words(normalised)
        if self.splitter.tokenises_whole_text:
            chunks = self.rules.splitting.with_opening_marked(chunks)
        return [word for chunk in chunks for word in self.splitter.words_of(chunk)]

    def logits(self, example: Example) -> Floats | None:
        """Return [1 or words, labels], or None if there are no words."""
        words = self.words(example.split() if isinstance(example, str) else example)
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
        inputs: dict[str, NDArray[Any]] = self.inputs.of(list(words))
        if self._encoder:
            own = (tuple(map(tuple, inputs.pop(name).tolist())) for name in ("pieces", "places"))
            inputs["states"] = self._encoder.states(*own)
        return dict(zip(self.output_names, self.session.run(None, inputs), strict=True))


class RowPart(Part):
    """A graph that reads a row's cleaned fields, and any row votes, which are added to it."""

    def __init__(self, folder: Path, prefix: str = "", encoders: Encoders | None = None) -> None:
        super().__init__(folder, prefix, encoders)
        self._rule = self.settings["rows"]
        self._reading = _reading_of(self._rule, self.rules)
        self._votes: Any = None
        if self._rule["has_votes"]:
            with np.load(folder / f"{prefix}row_votes.npz") as arrays:
                self._votes = self.rules.row_votes.RowVotes.from_arrays(arrays)

    def logits(self, example: Example) -> Floats | None:
        """Return [1, labels], or None if the row has neither words nor features."""
        row = self._as_row(example)
        fields = self._reading.fields_of(row)
        if not self._votes:
            return super().logits("\n".join(fields))
        texts = fields if self._rule["reads_fields_apart"] else ["\n".join(fields)]
        of_texts = [self.words(text.split()) for text in texts]
        if not any(of_texts) and not any(row.features):
            return None
        features = self._reading.encoded_features([row])
        votes = self._votes.scores(self._field_words(fields), len(fields), features)

        offsets = np.array([self._rule["offsets"]], np.float32)
        logits: Floats = self._rule["vote_weight"] * votes + offsets
        (weights,) = self.rules.row_reading.field_weights(np.array([list(map(len, of_texts))]))
        for words, weight in zip(of_texts, weights, strict=True):
            if words:
                logits += weight * (self._in_windows(words, "logits") - offsets)
        return logits

    def _as_row(self, example: Example) -> Any:
        """Each part has its own copy of the rules, whose classes differ from the others'."""
        text = example if isinstance(example, str) else " ".join(example)
        if hasattr(text, "fields") and hasattr(text, "features"):
            text = self.rules.fielded.FieldedText.of(text.fields, text.features)
        return self._reading.row_of(text)

    def _field_words(self, fields: list[str]) -> Any:
        rules = self.rules.field_features
        of_fields = [self.all_words(field.split()) for field in fields]
        read = [words[: rules.MAX_FIELD_WORDS] for words in of_fields]
        sizes = np.array(list(map(len, read)))
        vectors = None
        if "vectors" in self.output_names:
            # A row without words still needs the width of a vector.
            filled = list(filter(None, of_fields)) or [self.all_words(["a"])]
            parts = [self._vectors(words)[: rules.MAX_FIELD_WORDS] for words in filled]
            vectors = np.concatenate(parts)[: sizes.sum()]
        texts = self.rules.bags.Bags.of(np.arange(1, sizes.sum() + 1), sizes)
        return rules.FieldWords(["a", *chain(*read)], texts, vectors)

    def _vectors(self, words: list[str]) -> Floats:
        """Return each word's pretrained vector or state, [words, dimensions]."""
        text = self.rules.bags.Bags.of(np.arange(len(words)), np.array([len(words)]))
        most = self.settings["window_words"]
        if self.settings["max_length"] and not self.settings["window_pieces"]:
            most = min(most, self.settings["max_length"])  # the graph may take no more
        _, starts, sizes = self.rules.windows.cut_windows(text, most)
        windows = (tuple(words[start : start + n]) for start, n in zip(starts, sizes, strict=True))
        return np.concatenate([self._run(window)["vectors"] for window in windows])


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

    def logits(self, example: Example) -> Floats | None:
        chunks = example.split() if isinstance(example, str) else example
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


def _reading_of(rule: Json, rules: Rules) -> Any:
    return rules.row_reading.RowReading(
        fields=len(rule["fields"]),
        main_field=rule["main_field"],
        is_symmetric=rule["is_symmetric"],
        features=[SimpleNamespace(**feature) for feature in rule["features"]],
        cleaner=rule["cleaning"] and rules.cleaning.Cleaner(**rule["cleaning"]),
    )


def _text_in(given: Given, settings: Json, rules: Rules) -> str:
    """Take a classifier's columns out of a record, as a text that remembers them."""
    if isinstance(given, str):
        return given
    columns = [*settings["fields"], *settings["features"]]
    cells: Sequence[object]
    if isinstance(given, Mapping):
        by_key = {_key(name): cell for name, cell in given.items()}
        if missing := [name for name in columns if _key(name) not in by_key]:
            raise ValueError(f"The model reads a column {missing[0]!r}, which is missing.")
        cells = [given.get(name, by_key[_key(name)]) for name in columns]
    elif not settings["needs_records"]:
        return " ".join(given)
    elif len(given) != len(columns):
        raise ValueError(f"A row must have a cell for each of these: {', '.join(columns)}.")
    else:
        cells = given
    texts, fields = list(map(_cell_text, cells)), len(settings["fields"])
    row: str = rules.fielded.FieldedText.of(texts[:fields], texts[fields:])
    return row


def _key(name: object) -> str:
    """Return what `Customer Tier` and `customer_tier` have in common."""
    return "".join(filter(str.isalnum, str(name).casefold())) or str(name)


def _cell_text(cell: object) -> str:
    if isinstance(cell, list | tuple):
        return " ".join(map(_cell_text, cell))
    is_blank = cell is None or (isinstance(cell, float) and np.isnan(cell))
    return "" if is_blank else str(cell).strip()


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


def _csv_records(lines: Iterator[str], columns: list[str]) -> Iterator[Given]:
    """Read a table under its header. A model that knows only numbers of columns takes none."""
    first = next(lines, "")
    delimiter = max(DELIMITERS, key=lambda sign: len(next(csv.reader([first], delimiter=sign), [])))
    csv.field_size_limit(2**31 - 1)
    rows = filter(None, csv.reader(chain([first], lines), delimiter=delimiter))
    header = None if all(map(str.isdecimal, columns)) else next(rows, [])
    for cells in rows:
        names = header or [str(number) for number in range(1, len(cells) + 1)]
        yield dict(zip(names, [*cells, *[""] * len(names)], strict=False))


def _inputs(stream: Iterable[bytes], settings: Json, flags: list[str]) -> Iterator[Given]:
    lines: Iterator[str] = (line.decode("utf-8-sig") for line in stream)
    has_records = "--csv" in flags or "--jsonl" in flags
    if has_records and settings["task"] == "tag":
        raise ValueError("A tagger takes a sentence on each line, and no records.")
    if not (has_records or settings.get("needs_records")):
        return lines
    first = next(lines, "")
    lines = chain([first], lines)
    if "--jsonl" in flags or (not has_records and first.lstrip().startswith(("{", "["))):
        return (json.loads(line) for line in lines if line.strip())
    return _csv_records(lines, [*settings["fields"], *settings["features"]])


def main() -> None:
    model, flags = load(Path(__file__).parent), sys.argv[1:]
    if "--pretokenized" in flags and isinstance(model, Exported):
        model.divider = None
    done = 0
    try:
        for given in _inputs(sys.stdin.buffer, model.settings, flags):
            print(json.dumps(model.predict(given)), flush=True)
            done += 1
    except (ValueError, csv.Error) as error:
        sys.exit(f"Input {done + 1}: {error}")


if __name__ == "__main__":
    main()
