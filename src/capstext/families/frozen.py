"""Load frozen encoders, and join them into one graph that reads one set of word pieces."""

import json
import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import ml_dtypes  # noqa: F401  (importing it teaches NumPy bfloat16)
import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto
from safetensors import SafetensorError, safe_open

from capstext.errors import CapstextError, first_line
from capstext.families.encoder_files import ADVICE, find_encoder
from capstext.families.sources import Sources, StoredTransformer
from capstext.nn.onnx.bert import LAYOUTS, Bert, Tensors
from capstext.nn.onnx.graph import Graph, Value
from capstext.paths import as_path
from capstext.text.bags import Floats
from capstext.text.pieces import LONGEST_WINDOW, EncoderPieces
from capstext.text.pretrained import PieceLookup
from capstext.vectors.hub import read_tokenizer

logger = logging.getLogger(__name__)

# The E5 models' cards ask for this before any text that is to be classified. The space after it
# belongs to the text's first piece.
_E5_PREFIX = "query:"
_E5_NAME = re.compile(r"(^|[-/])e5[-_]", re.IGNORECASE)

# BERT and RoBERTa spell the same special pieces differently.
_ROBERTA_SPELLING = {"[CLS]": "<s>", "[SEP]": "</s>", "[MASK]": "<mask>", "[PAD]": "<pad>"}
_BERT_SPELLING = {roberta: bert for bert, roberta in _ROBERTA_SPELLING.items()}
_OTHER_SPELLING = _ROBERTA_SPELLING | _BERT_SPELLING

_SAMPLED_ROWS = 8192
_ROWS_AT_ONCE = 128  # which stay in the cache while they are rounded


class _Encoder:
    """One encoder's files. Its weights are read as they are needed."""

    def __init__(self, folder: Path, name: str, key: str, in_int8: bool) -> None:
        self.name = name
        tokenizer_json, _ = read_tokenizer(folder / "tokenizer.json")
        self.lookup = PieceLookup(tokenizer_json)
        self.row_of_piece: dict[str, int] = self.lookup.tokenizer.get_vocab()
        config = json.loads((folder / "config.json").read_bytes())
        is_plain = (
            config.get("model_type") in LAYOUTS
            and config["hidden_act"] == "gelu"
            and config.get("position_embedding_type", "absolute") == "absolute"
        )
        if not is_plain:
            raise CapstextError(
                f"{self.name} is not a plain model of the types {', '.join(LAYOUTS)}, which "
                "few-shot runs. --preset accurate takes other types."
            )
        self.bert = Bert(config, _weight_reader(folder / "model.safetensors"), key, in_int8)
        self.table = self.bert.tensors("embeddings.word_embeddings.weight")  # [pieces, width]
        prefix = _E5_PREFIX if _E5_NAME.search(self.name) else ""
        prefix_ids = self.lookup.tokenizer.encode(prefix, add_special_tokens=False).ids
        self.prefix = self.table[prefix_ids]  # [its pieces, width]
        # The usual size of a row. Tables are divided by it, so that they can share one rounding.
        self.scale = float(np.abs(self.table[:_SAMPLED_ROWS]).max(1).mean())

    def rows_for(self, first: "_Encoder") -> list[int]:
        """Find its own row for each of the first encoder's pieces."""
        own_rows = self.row_of_piece
        # MPNet reads RoBERTa's special pieces, though its vocabulary also keeps BERT's.
        prefers_roberta = self is not first and "<s>" in own_rows
        rows = [0] * len(first.lookup.rows)
        for piece, number in first.row_of_piece.items():
            if prefers_roberta and piece in _OTHER_SPELLING:
                spelling = _ROBERTA_SPELLING.get(piece, piece)
            elif piece in own_rows:
                spelling = piece
            else:
                spelling = _OTHER_SPELLING.get(piece, piece)
            if spelling not in own_rows:
                raise CapstextError(
                    f"{self.name} lacks the piece {piece!r} of {first.name}. Encoders can be "
                    "joined only if they share their word pieces."
                )
            rows[number] = own_rows[spelling]
        return rows

    def states(
        self, vectors: Value, mask: Value, layers: Sequence[int], longest: int
    ) -> list[Value]:
        """Return each layer's states, [windows, length, width], for `vectors` of that shape.

        A prefix is read behind the first special piece, and its states are cut off again.
        """
        vectors = vectors * self.scale
        added = len(self.prefix)
        if added:
            first = vectors.op("Slice", [0], [1], [1])
            rest = vectors.op("Slice", [1], [longest], [1])
            prefix_of_each_window = first * 0.0 + self.prefix
            vectors = first.op("Concat", prefix_of_each_window, rest, axis=1)
            mask = mask.op("Pad", [0, added, 0, 0], 1.0)
        states = self.bert.states(vectors, mask, layers, longest + added)
        return [each.op("Slice", [added], [longest + added], [1]) for each in states]


def load_frozen(
    source: str, layers_of: Callable[[int], Sequence[int]], *, in_int8: bool = False
) -> Sources:
    """Load encoders named with commas between. `layers_of` their depth are the states to join."""
    names = [source] if as_path(source).is_dir() else source.split(",")
    try:
        encoders = []
        for number, given in enumerate(names):
            folder, name = find_encoder(given.strip())  # this downloads it, if need be
            encoders.append(_Encoder(folder, name, f"e{number}", in_int8))
        longest = min(LONGEST_WINDOW, *(each.bert.longest - len(each.prefix) for each in encoders))
        stored, widths = _joined(encoders, layers_of, longest)
        table, scales = _quantised(encoders)
    except (LookupError, ValueError, TypeError, SafetensorError) as error:
        cause = f"{type(error).__name__}: {first_line(error)}"
        raise CapstextError(f"{source} cannot serve as the encoder ({cause}). {ADVICE}") from error
    name = ",".join(each.name for each in encoders)
    without_commits = [each.name.partition("@")[0] for each in encoders]
    logger.info("Encoder: %s.", " joined to ".join(without_commits))
    pieces = EncoderPieces(encoders[0].lookup, table, scales, longest, widths)
    return Sources(pieces, name, encoder=stored)


def _joined(
    encoders: list[_Encoder], layers_of: Callable[[int], Sequence[int]], longest: int
) -> tuple[StoredTransformer, tuple[int, ...]]:
    """Write the graph from `vectors` and `mask` to states, and list their parts' widths."""
    graph = Graph()
    vectors = graph.input("vectors", ["windows", "length", "width"])
    mask = graph.input("mask", ["windows", "length"], TensorProto.INT64)
    parts: list[Value] = []
    widths: list[int] = []
    start = 0  # of an encoder's columns in `vectors`
    for encoder in encoders:
        width = encoder.table.shape[1]
        layers = layers_of(encoder.bert.config["num_hidden_layers"])
        own_vectors = vectors.op("Slice", [start], [start + width], [2])
        float_mask = mask.op("Cast", to=TensorProto.FLOAT)
        parts += encoder.states(own_vectors, float_mask, layers, longest)
        widths += [width] * len(layers)
        start += width
    states = graph.op("Concat", *parts, axis=2)
    serialised = graph.finish(states=(states, ["windows", "length", sum(widths)]))
    return StoredTransformer(None, graph.weights, serialised), tuple(widths)


def _quantised(encoders: list[_Encoder]) -> tuple[NDArray[np.int8], Floats]:
    """Lay the input tables side by side as int8, after a zero row. Each row has its own scale."""
    rows = np.array([encoder.rows_for(encoders[0]) for encoder in encoders])  # [encoders, pieces]
    width = sum(encoder.table.shape[1] for encoder in encoders)
    table = np.zeros((1 + rows.shape[1], width), np.int8)
    scales = np.zeros(len(table), np.float32)
    for first in range(0, rows.shape[1], _ROWS_AT_ONCE):
        parts = [
            encoder.table[own_rows[first : first + _ROWS_AT_ONCE]] / encoder.scale
            for encoder, own_rows in zip(encoders, rows, strict=True)
        ]
        vectors = np.hstack(parts)  # [pieces of the block, all widths]
        block = slice(1 + first, 1 + first + _ROWS_AT_ONCE)
        scales[block] = np.abs(vectors).max(1).clip(1e-12) / 127
        table[block] = np.rint(vectors / scales[block, None])
    return table, scales


def _weight_reader(path: Path) -> Tensors:
    with safe_open(path, "numpy") as file:
        stored_names = file.keys()
    stored_name_of = {_plain_name(name): name for name in stored_names}

    def read(name: str) -> Floats:
        with safe_open(path, "numpy") as file:  # an open file keeps all that was read in memory
            return np.asarray(file.get_tensor(stored_name_of[name]), dtype=np.float32)

    return read


def _plain_name(stored_name: str) -> str:
    """Drop the name of any model that a weight was saved inside, and TensorFlow's terms."""
    name = re.sub(r"^\w+\.(?=embeddings\.|encoder\.)", "", stored_name)
    name = re.sub(r"\.gamma$", ".weight", name)
    return re.sub(r"\.beta$", ".bias", name)
