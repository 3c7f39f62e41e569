"""Load frozen encoders, and join them into one graph that reads one set of word pieces."""

import json
import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (importing it teaches NumPy bfloat16)
import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto
from safetensors import SafetensorError, safe_open

from capstext.errors import CapstextError, first_line
from capstext.families.encoder_files import ADVICE, find_encoder
from capstext.families.sources import Sources, StoredTransformer
from capstext.nn.onnx.bert import LAYOUTS, Bert
from capstext.nn.onnx.graph import Graph, Value
from capstext.paths import as_path
from capstext.text.pieces import LONGEST_WINDOW, EncoderPieces
from capstext.text.pretrained import PieceLookup
from capstext.vectors.hub import read_tokenizer

logger = logging.getLogger(__name__)

# The E5 models' cards ask for this before any text that is to be classified. The space after it
# belongs to the text's first piece.
_E5_NAME, _E5_PREFIX = re.compile(r"(^|[-/])e5[-_]", re.IGNORECASE), "query:"
_SAME_ROLE = {"[CLS]": "<s>", "[SEP]": "</s>", "[MASK]": "<mask>", "[PAD]": "<pad>"}
_OTHER_SPELLING = _SAME_ROLE | {b: a for a, b in _SAME_ROLE.items()}
_ROWS_AT_ONCE = 8192


class _Encoder:
    """One encoder's files. Its weights are read as they are needed."""

    def __init__(self, source: str, key: str, in_int8: bool) -> None:
        folder, self.name = find_encoder(source)
        self.lookup = PieceLookup(read_tokenizer(folder / "tokenizer.json")[0])
        config = json.loads((folder / "config.json").read_bytes())
        usual = config.get("position_embedding_type", "absolute") == "absolute"
        if config.get("model_type") not in LAYOUTS or config["hidden_act"] != "gelu" or not usual:
            raise CapstextError(
                f"{self.name} is not a plain model of the types {', '.join(LAYOUTS)}, which "
                "few-shot runs. --preset accurate takes other types."
            )
        self.bert = Bert(config, _reader(folder / "model.safetensors"), key, in_int8)
        self.table = self.bert.tensors("embeddings.word_embeddings.weight")
        prefix = _E5_PREFIX * bool(_E5_NAME.search(self.name))
        self.prefix = self.table[self.lookup.tokenizer.encode(prefix, add_special_tokens=False).ids]
        self.scale = float(np.abs(self.table[:_ROWS_AT_ONCE]).max(1).mean())

    def rows_for(self, first: "_Encoder") -> list[int]:
        """Find its own row for each of the first encoder's pieces."""
        own, theirs = (each.lookup.tokenizer.get_vocab() for each in (self, first))
        rows = [0] * len(first.lookup.rows)
        for piece, number in theirs.items():
            spelling = _OTHER_SPELLING.get(piece, piece)
            row = own.get(piece, own.get(spelling))
            if self is not first and piece in _OTHER_SPELLING and "<s>" in own:
                row = own.get(_SAME_ROLE.get(piece, piece))  # MPNet also keeps BERT's, unused
            if row is None:
                raise CapstextError(
                    f"{self.name} lacks the piece {piece!r} of {first.name}. Encoders can be "
                    "joined only if they share their word pieces."
                )
            rows[number] = row
        return rows

    def states(self, vectors: Value, mask: Value, layers: Sequence[int], most: int) -> list[Value]:
        """Read the pieces after any prefix, which goes behind the first special one."""
        vectors, extra = vectors * self.scale, len(self.prefix)
        if extra:
            first, rest = (vectors.op("Slice", [a], [b], [1]) for a, b in ((0, 1), (1, most)))
            vectors = first.op("Concat", first * 0.0 + self.prefix, rest, axis=1)
            mask = mask.op("Pad", [0, extra, 0, 0], 1.0)
        states = self.bert.states(vectors, mask, layers, most + extra)
        return [each.op("Slice", [extra], [most + extra], [1]) for each in states]


def load_frozen(
    source: str, layers_of: Callable[[int], Sequence[int]], *, in_int8: bool = False
) -> Sources:
    """Load encoders named with commas between. `layers_of` their depth are the states to join."""
    names = [source] if as_path(source).is_dir() else source.split(",")
    try:
        encoders = [_Encoder(name.strip(), f"e{n}", in_int8) for n, name in enumerate(names)]
        longest = min(LONGEST_WINDOW, *(each.bert.longest - len(each.prefix) for each in encoders))
        stored, widths = _joined(encoders, layers_of, longest)
        table, scales = _quantised(encoders)
    except (LookupError, ValueError, TypeError, SafetensorError) as error:
        cause = f"{type(error).__name__}: {first_line(error)}"
        raise CapstextError(f"{source} cannot serve as the encoder ({cause}). {ADVICE}") from error
    name = ",".join(each.name for each in encoders)
    logger.info("Encoder: %s.", " joined to ".join(e.name.partition("@")[0] for e in encoders))
    pieces = EncoderPieces(encoders[0].lookup, table, scales, longest, widths)
    return Sources(pieces, name, encoder=stored)


def _joined(
    encoders: list[_Encoder], layers_of: Callable[[int], Sequence[int]], longest: int
) -> tuple[StoredTransformer, tuple[int, ...]]:
    """Write the graph from `vectors` and `mask` to states, and list their parts' widths."""
    graph, start, parts, widths = Graph(), 0, list[Value](), list[int]()
    vectors = graph.input("vectors", ["windows", "length", "width"])
    mask = graph.input("mask", ["windows", "length"], TensorProto.INT64)
    for encoder in encoders:
        width, layers = encoder.table.shape[1], layers_of(encoder.bert.config["num_hidden_layers"])
        own = vectors.op("Slice", [start], [start := start + width], [2])
        parts += encoder.states(own, mask.op("Cast", to=TensorProto.FLOAT), layers, longest)
        widths += [width] * len(layers)
    states = graph.op("Concat", *parts, axis=2)
    written = graph.finish(states=(states, ["windows", "length", sum(widths)]))
    return StoredTransformer(None, graph.weights, written), tuple(widths)


def _quantised(encoders: list[_Encoder]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Lay the input tables side by side at one scale, as int8, with a zero row first."""
    rows = np.array([encoder.rows_for(encoders[0]) for encoder in encoders])  # [encoders, pieces]
    tables, scales = [], []
    for part in np.array_split(rows, rows.shape[1] // _ROWS_AT_ONCE + 1, axis=1):
        vectors = np.hstack([e.table[own] / e.scale for e, own in zip(encoders, part, strict=True)])
        scales.append(np.abs(vectors).max(1).clip(1e-12) / 127)
        tables.append((vectors / scales[-1][:, None]).round().astype(np.int8))
    return np.pad(np.vstack(tables), ((1, 0), (0, 0))), np.pad(np.hstack(scales), (1, 0))


def _reader(path: Path) -> Callable[[str], Any]:
    """Find weights by their plain names, whatever model they were saved inside."""
    with safe_open(path, "numpy") as file:
        stored = file.keys()
    inner = (re.sub(r"^\w+\.(?=embeddings\.|encoder\.)", "", name) for name in stored)
    plain = (re.sub(r"\.beta$", ".bias", re.sub(r"\.gamma$", ".weight", name)) for name in inner)
    names = dict(zip(plain, stored, strict=True))

    def read(name: str) -> Any:
        with safe_open(path, "numpy") as file:  # an open file keeps all that was read in memory
            return file.get_tensor(names[name]).astype(np.float32, copy=False)

    return read
