"""What training reads about words from outside the corpus."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from capstext.config import Config
from capstext.storage.network import SavedNetwork
from capstext.text.pretrained import PieceLookup, Pretrained

if TYPE_CHECKING:
    from capstext.nn.transformer import Transformer


@dataclass(frozen=True)
class StoredTransformer:
    """A pretrained encoder's layers, without its input table."""

    config_json: str | None  # what transformers rebuilds it from; a frozen encoder has none
    weights: dict[str, NDArray[np.generic]]  # in half precision, or as int8
    graph: bytes  # ONNX, which names the weights and does not hold them

    @classmethod
    def inside(cls, saved: SavedNetwork) -> Self | None:
        if not saved.encoder_graph:
            return None
        return cls(saved.encoder_json, saved.encoder_weights, saved.encoder_graph)

    def module(self) -> "Transformer | None":
        """Rebuild it in torch, unless it is frozen for good."""
        import torch

        from capstext.nn.transformer import Transformer

        if self.config_json is None:
            return None
        module = Transformer.described_by(self.config_json)
        module.load_state_dict({name: torch.tensor(array) for name, array in self.weights.items()})
        return module


@dataclass(frozen=True)
class Sources:
    """A run's pretrained parts. They refer to no file, so they can be sent to another machine."""

    pretrained: Pretrained | None = None
    name: str = "none"  # of the vectors or the encoder
    synonyms: dict[str, list[str]] = field(default_factory=dict)
    encoder: StoredTransformer | None = None
    encoder_learning_rate: float | None = None  # the default

    def content_hash(self) -> str:
        digest = hashlib.sha256(json.dumps(self.synonyms, sort_keys=True).encode())
        if self.pretrained:
            lookup = self.pretrained.lookup
            names = lookup.rows.tolist() if isinstance(lookup, PieceLookup) else lookup.words
            digest.update(json.dumps(names).encode())
            digest.update(self.pretrained.table.data)
        if self.encoder:
            for weight in self.encoder.weights.values():
                digest.update(weight.data)
        return digest.hexdigest()

    def named_in(self, config: Config) -> Config:
        """Return the config as a model records it, with names in place of paths."""
        update: dict[str, str | float | None] = {"wordnet": None}
        if config.wordnet:
            update["wordnet"] = Path(config.wordnet).absolute().name
        if self.encoder:
            rate = config.encoder_learning_rate or self.encoder_learning_rate
            update |= {"encoder": self.name, "encoder_learning_rate": rate}
        else:
            update["vectors"] = self.name
        return config.model_copy(update=update)
