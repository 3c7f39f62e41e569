"""A pretrained transformer, which gives each word a vector in its context."""

import json
import logging
import warnings
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import torch
from onnx import TensorProto
from torch import Tensor, nn

from capstext.errors import missing_extra
from capstext.nn.dropout import PooledDropout
from capstext.nn.onnx.graph import OPSET
from capstext.nn.precision import mixed_precision

if TYPE_CHECKING:
    from transformers import PreTrainedModel

# On a CPU, the backward pass of fused attention in bfloat16 takes as long as all the rest.
MODEL_OPTIONS = {"dtype": torch.float32, "attn_implementation": "eager", "trust_remote_code": False}


class PieceInputs(NamedTuple):
    vectors: Tensor  # [windows, length, dimensions]
    mask: Tensor  # [windows, length], 1 at pieces
    places: Tensor  # [pieces], each word's in the flattened windows
    starts: Tensor  # [words], in `places`


def import_transformers() -> ModuleType:
    try:
        import transformers
    except ImportError as error:
        raise missing_extra("--preset accurate", "accurate") from error
    return transformers


def without_table(model: "PreTrainedModel") -> nn.Module:
    """Remove the input table, which is frozen and kept apart, and the unused pooler."""
    if model.config.is_encoder_decoder:
        model = model.get_encoder()
    model.get_input_embeddings().register_parameter("weight", None)
    if getattr(model, "pooler", None) is not None:
        model.register_module("pooler", None)
    return model


class Transformer(nn.Module):
    def __init__(self, transformer: nn.Module) -> None:
        super().__init__()
        self.transformer = transformer
        # The transformer stays in evaluation mode, which keeps it off torch's global generator.
        dropouts: dict[float, PooledDropout] = {}
        for parent in list(transformer.modules()):
            for name, child in parent.named_children():
                if isinstance(child, nn.Dropout):
                    setattr(parent, name, dropouts.setdefault(child.p, PooledDropout(child.p)))
        self.eval()

    @classmethod
    def described_by(cls, config_json: str) -> "Transformer":
        """Build the architecture, with random weights."""
        transformers = import_transformers()
        config = transformers.AutoConfig.for_model(**json.loads(config_json))
        return cls(without_table(transformers.AutoModel.from_config(config, **MODEL_OPTIONS)))

    def train(self, mode: bool = True) -> "Transformer":
        for module in self.modules():
            module.training = mode and isinstance(module, PooledDropout)
        return self

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        """Return states, [windows, length, dimensions], normed to one size for every model."""
        states = self.transformer(inputs_embeds=vectors, attention_mask=mask)[0].float()
        return nn.functional.layer_norm(states, states.shape[-1:])

    def forward_autocast(self, vectors: Tensor, mask: Tensor) -> Tensor:
        """Do as `forward`, in bfloat16 where that is quicker."""
        device = vectors.device
        with mixed_precision(device):
            return self.forward(vectors, mask)

    def encode_words(self, pieces: PieceInputs) -> Tensor:
        """Return the mean of each word's pieces, [words, dimensions]."""
        states = self.forward_autocast(pieces.vectors, pieces.mask)
        return nn.functional.embedding_bag(pieces.places, states.flatten(0, 1), pieces.starts)

    def to_onnx(self, dimensions: int, longest: int) -> bytes:
        """Trace `forward`, since any architecture may be named.

        The graph only names its weights, so that the model holds them once.
        """
        example = torch.zeros(2, 5, dimensions), torch.tensor([[1] * 5, [1, 1, 1, 0, 0]])
        axes = {0: torch.export.Dim("windows"), 1: torch.export.Dim("length", max=longest)}
        exporter_log = logging.getLogger("torch.onnx")
        level = exporter_log.level
        exporter_log.setLevel(logging.ERROR)
        try:
            with warnings.catch_warnings(action="ignore"):
                # Optimising would fold the weights into new constants, as loading does anyway.
                program = torch.onnx.export(
                    self,
                    example,
                    dynamic_shapes=(axes, axes),
                    opset_version=OPSET,
                    optimize=False,
                    verbose=False,
                )
        finally:
            exporter_log.setLevel(level)
        assert program
        model = program.model_proto
        weights = self.state_dict()
        for tensor in model.graph.initializer:
            if tensor.name in weights:
                tensor.ClearField("raw_data")
                tensor.data_location = TensorProto.EXTERNAL
                tensor.external_data.add(key="location", value="weights.safetensors")
        # The exporter's notes hold stack traces, and so local paths.
        graph = model.graph
        for part in graph, *graph.node, *graph.input, *graph.output, *graph.value_info:
            part.ClearField("metadata_props")
        return bytes(model.SerializeToString())
