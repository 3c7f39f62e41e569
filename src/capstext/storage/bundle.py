"""Everything that a model consists of, as plain data."""

import zlib
from dataclasses import dataclass, field, replace
from typing import Any, Self

from numpy.typing import NDArray

from capstext.metrics import Evaluation
from capstext.runtime.lazy import lazy
from capstext.storage.columns import Columns
from capstext.storage.manifest import Calibration, Epoch, Manifest, MultiLabel, Runtime, Validation

FORMAT_VERSION = 2
TRANSFORMER_PREFIX = "reader."  # of the names of a transformer's weights

# Pickles of formats 1 and 2 look for these classes in this module.
__all__ = [
    "FORMAT_VERSION",
    "TRANSFORMER_PREFIX",
    "Bundle",
    "Calibration",
    "Columns",
    "Epoch",
    "Manifest",
    "MultiLabel",
    "Runtime",
    "Validation",
]


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    arrays: dict[str, NDArray[Any]]  # weights, tables and hashes
    vocabulary: dict[str, list[str]]  # the names of each table's rows
    word_graph: bytes = field(repr=False)  # ONNX: what depends on a word alone
    graph: bytes = field(repr=False)  # ONNX: from those word rows to scores
    terms_graph: bytes | None = field(default=None, repr=False)  # ONNX: scores, split by word
    tokenizer_json: str | None = field(default=None, repr=False)
    encoder_graph: bytes | None = field(default=None, repr=False)  # ONNX, without its weights
    encoder_json: str | None = field(default=None, repr=False)  # what transformers rebuilds it from
    segmenter_json: str | None = field(default=None, repr=False)  # its large parts are in `arrays`
    lemmas_json: str | None = field(default=None, repr=False)
    # All of a new model's held-out scores. Its folder keeps only the manifest's summary of them.
    evaluation: Evaluation | None = field(default=None, repr=False)

    @property
    def encoder_weights(self) -> dict[str, NDArray[Any]]:
        return {
            name.removeprefix(TRANSFORMER_PREFIX): array
            for name, array in self.arrays.items()
            if name.startswith(TRANSFORMER_PREFIX)
        }

    def with_arrays(self, arrays: dict[str, NDArray[Any]]) -> Self:
        return replace(self, arrays=self.arrays | arrays)

    @lazy
    def fingerprint(self) -> str:
        """Tell this model from one with other settings, labels or learned weights."""
        return f"{zlib.crc32(self.graph + self.manifest.model_dump_json().encode()):08x}"

    def with_manifest(self, **changes: object) -> Self:
        """Return a copy with these entries of its manifest changed."""
        return replace(self, manifest=self.manifest.model_copy(update=changes))
