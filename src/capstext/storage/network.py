"""The saved form of the component that gives a model's labels."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from pydantic import TypeAdapter

from capstext.storage.arrays import Arrays, packed, unpacked
from capstext.storage.manifest import Manifest

TRANSFORMER_PREFIX = "reader."  # of the names of a transformer's weights

_VOCABULARY = TypeAdapter(dict[str, list[str]])
# For each list of names in the vocabulary, the table whose rows they name.
_NAMED_TABLES = {
    "pretrained": "pretrained.table",
    "spellings": "embedder.spelling_table",
    "forms": "embedder.form_table",
    "ngrams": "votes.ngram_table",
}


@dataclass(frozen=True, kw_only=True)
class SavedNetwork:
    """A trained network as plain data. Its weights stay arrays, since they may be large."""

    name: ClassVar[str] = "labeller"

    manifest: Manifest
    arrays: Arrays = field(repr=False)  # weights, tables, and hashes of the training texts
    vocabulary: dict[str, list[str]] = field(repr=False)  # the names of each table's rows
    word_graph: bytes = field(repr=False)  # ONNX: what depends on a word alone
    graph: bytes = field(repr=False)  # ONNX: from those word rows to scores
    terms_graph: bytes | None = field(default=None, repr=False)  # ONNX: scores, split by word
    tokenizer_json: str | None = field(default=None, repr=False)
    encoder_graph: bytes | None = field(default=None, repr=False)  # ONNX, without its weights
    encoder_json: str | None = field(default=None, repr=False)  # what transformers rebuilds it from

    @classmethod
    def from_files(
        cls, manifest: Manifest, files: Mapping[str, bytes], borrowed: Arrays | None = None
    ) -> Self:
        """`borrowed` weights are saved with another network."""
        arrays = {**unpacked(files["weights.safetensors"]), **(borrowed or {})}
        vocabulary = _VOCABULARY.validate_python(json.loads(files["vocabulary.json"]))
        for kind, table in _NAMED_TABLES.items():
            # Row 0 of a table is for whatever has no name.
            if kind in vocabulary and len(vocabulary[kind]) + 1 != len(arrays[table]):
                raise ValueError("there must be a row for each name")
        return cls(
            manifest=manifest,
            arrays=arrays,
            vocabulary=vocabulary,
            word_graph=files["words.onnx"],
            graph=files["graph.onnx"],
            terms_graph=files.get("terms.onnx"),
            tokenizer_json=_decoded(files.get("tokenizer.json")),
            encoder_graph=files.get("encoder.onnx"),
            encoder_json=_decoded(files.get("encoder.json")),
        )

    @property
    def files(self) -> dict[str, bytes]:
        contents = {
            "weights.safetensors": packed(self.arrays),
            "vocabulary.json": json.dumps(self.vocabulary, separators=(",", ":")).encode(),
            "words.onnx": self.word_graph,
            "graph.onnx": self.graph,
            "terms.onnx": self.terms_graph,
            "tokenizer.json": _encoded(self.tokenizer_json),
            "encoder.onnx": self.encoder_graph,
            "encoder.json": _encoded(self.encoder_json),
        }
        return {name: content for name, content in contents.items() if content is not None}

    @property
    def size(self) -> int:
        """Count its files' bytes, but for a small header, without copying the weights."""
        others = replace(self, arrays={}).files.values()
        return sum(map(len, others)) + sum(array.nbytes for array in self.arrays.values())

    @property
    def encoder_weights(self) -> Arrays:
        return {
            name.removeprefix(TRANSFORMER_PREFIX): array
            for name, array in self.arrays.items()
            if name.startswith(TRANSFORMER_PREFIX)
        }

    @property
    def known_words(self) -> list[str]:
        """List a tagger's training words, lower-cased."""
        return self.vocabulary.get("words", [])

    def with_manifest(self, manifest: Manifest) -> Self:
        return replace(self, manifest=manifest)


def _decoded(content: bytes | None) -> str | None:
    return None if content is None else content.decode()


def _encoded(text: str | None) -> bytes | None:
    return None if text is None else text.encode()
