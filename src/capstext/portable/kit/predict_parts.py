"""Run one part of a model on a text, a row or a sentence: sections 1, 5 and 6 of README.md."""

from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .predict_answers import Answer
from .predict_files import Floats, read_graph, read_json, read_tokenizer
from .predict_inputs import GraphInputs
from .predict_records import reading_of
from .predict_rules import Rules

Example = str | list[str]  # a text, which may remember a row's cells, or its chunks
_Matrix = tuple[tuple[int, ...], ...]

_REMEMBERED_WINDOWS = 16


class Encoder:
    """A transformer that several targets share. It remembers the states of one row's fields."""

    def __init__(self, folder: Path, prefix: str) -> None:
        self.tokenizer = read_tokenizer(folder / f"{prefix}tokenizer.json")
        self._session = read_graph(folder / f"{prefix}model.onnx")
        self.states = lru_cache(_REMEMBERED_WINDOWS)(self._states)

    def _states(self, pieces: _Matrix, places: _Matrix) -> Floats:
        inputs = {"pieces": np.array(pieces, np.int64), "places": np.array(places, np.int64)}
        states: Floats = self._session.run(None, inputs)[0]
        return states


Encoders = dict[str, Encoder]  # by their prefixes


def part_in(folder: Path, prefix: str, encoders: Encoders | None) -> "Part":
    reads_rows = read_json(folder / f"{prefix}preprocessing.json")["rows"]
    return (RowPart if reads_rows else Part)(folder, prefix, encoders)


class Part:
    """One graph, and its way of reading words. The names of its files start with `prefix`."""

    def __init__(self, folder: Path, prefix: str = "", encoders: Encoders | None = None) -> None:
        self.settings = read_json(folder / f"{prefix}preprocessing.json")
        self.session = read_graph(folder / f"{prefix}model.onnx")
        self.output_names = [output.name for output in self.session.get_outputs()]
        self._run = lru_cache(_REMEMBERED_WINDOWS)(self._outputs)  # for a parser, and row votes
        self.rules = Rules(folder, self.settings["modules"])

        tokenizer = read_tokenizer(folder / f"{prefix}tokenizer.json")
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
        vocabulary = read_json(folder / f"{prefix}vocabulary.json")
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
        self._reading = reading_of(self._rule, self.rules)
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
            partial(read_graph(folder / name).run, None)
            for name in ("parser_arcs.onnx", "parser_relations.onnx")
        )
        table, tables = np.load(folder / "parser_features.npy"), read_json(folder / "parsing.json")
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
