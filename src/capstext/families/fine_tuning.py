"""Choose and load the `accurate` preset's transformer."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from capstext.errors import CapstextError, first_line, missing_extra
from capstext.families.encoder_files import ADVICE, find_encoder
from capstext.families.sources import Sources, StoredTransformer
from capstext.hub import HUB_PREFIX
from capstext.nn.transformer import MODEL_OPTIONS, Transformer, import_transformers, without_table
from capstext.scoring.sessions import Session
from capstext.text.pieces import LONGEST_WINDOW, EncoderPieces
from capstext.text.pretrained import PieceLookup
from capstext.vectors.choice import is_english
from capstext.vectors.hub import read_tokenizer

logger = logging.getLogger(__name__)

_ROWS_AT_ONCE = 8192
_TOLERANCE = 0.05  # of states at unit size, from weights that were rounded to half precision


def load_encoder(
    source: str | None, words: Counter[str], default: Callable[[bool], str]
) -> Sources:
    """Load `source`, or else the `default` for text that is or is not English."""
    transformers = import_transformers()
    if not find_spec("onnxscript"):  # torch's exporter needs it
        raise missing_extra("--preset accurate", "accurate")
    folder, name = find_encoder(source or HUB_PREFIX + default(is_english(words, ADVICE)))
    tokenizer_json, count = read_tokenizer(folder / "tokenizer.json")
    try:
        with _quietly(transformers):
            model, notes = transformers.AutoModel.from_pretrained(
                folder, output_loading_info=True, **MODEL_OPTIONS
            )
            table, scales = _quantised(model.get_input_embeddings(), count)
            transformer = Transformer(without_table(model))
            weights = {key: value.half().numpy() for key, value in transformer.state_dict().items()}
            if lost := [key for key in notes["missing_keys"] if f"transformer.{key}" in weights]:
                raise ValueError(f"its weights lack {min(lost)}")
            longest = min(_positions(model), LONGEST_WINDOW)
            # Exporting first finds an encoder that cannot be saved before it has been trained.
            graph = transformer.to_onnx(table.shape[1], longest)
            width = _checked_width(transformer, graph, weights, table[1:15] * scales[1:15, None])
    except Exception as error:  # each architecture fails in its own way
        cause = first_line(error)
        raise CapstextError(f"{name} cannot serve as the encoder: {cause} {ADVICE}") from error
    size = sum(weight.size for weight in weights.values())
    logger.info("Encoder: %s, %.0f million weights besides its input table.", name, size / 1e6)
    # The table is never used again, so it need only be long enough for the tokens that are named.
    named = (n for key, n in model.config.to_dict().items() if key.endswith("_token_id"))
    model.config.vocab_size = max((n for n in named if isinstance(n, int)), default=0) + 1
    encoder = StoredTransformer(model.config.to_json_string(), weights, graph)
    pieces = EncoderPieces(PieceLookup(tokenizer_json), table, scales, longest, [width])
    return Sources(pieces, name, encoder=encoder)


def _positions(model: Any) -> int:
    """Count the pieces that it can read at once. RoBERTa's kin start after their padding's row."""
    positions: int = getattr(model.config, "max_position_embeddings", None) or 512
    padding = getattr(getattr(model, "embeddings", None), "padding_idx", None) or 0
    return positions - max(padding + 1, 2)


@torch.no_grad()
def _checked_width(
    transformer: Transformer, graph: bytes, weights: dict[str, NDArray[Any]], some: NDArray[Any]
) -> int:
    """Check the graph on a shape that it was not traced with, and return the states' width.

    ELECTRA's and ALBERT's states are wider than their embeddings.
    """
    vectors, mask = np.resize(some, (3, 7, some.shape[1])), np.tri(3, 7, 4, np.int64)
    wanted = transformer(torch.from_numpy(vectors), torch.from_numpy(mask)).numpy()
    (found,) = Session(graph, 1, weights)({"vectors": vectors, "mask": mask})
    if abs(found - wanted)[mask > 0].mean() > _TOLERANCE:
        raise ValueError("its exported graph gives other states than it does.")
    return int(found.shape[-1])


@torch.no_grad()
def _quantised(embedding: torch.nn.Module, count: int) -> tuple[NDArray[np.int8], NDArray[Any]]:
    """Quantise the embeddings after a zero row. Calling the module applies any scaling."""
    tables, scales = [], []
    for ids in torch.split(torch.arange(count), _ROWS_AT_ONCE):
        vectors = embedding(ids)
        scales.append(vectors.abs().amax(1).clamp_min(1e-12) / 127)
        tables.append((vectors / scales[-1][:, None]).round().to(torch.int8))
    return np.pad(torch.cat(tables), ((1, 0), (0, 0))), np.pad(torch.cat(scales), (1, 0))


@contextmanager
def _quietly(transformers: Any) -> Iterator[None]:
    """Silence transformers, which would list every unused weight of the pretraining head."""
    hub: Any = import_module("huggingface_hub.utils")  # it documents names that it does not list
    settings, hub_has_bars = transformers.logging, not hub.are_progress_bars_disabled()
    level, has_bars = settings.get_verbosity(), settings.is_progress_bar_enabled()
    settings.set_verbosity_error()
    settings.disable_progress_bar()
    try:
        yield
    finally:
        settings.set_verbosity(level)
        if has_bars:
            settings.enable_progress_bar()
        if hub_has_bars == hub.are_progress_bars_disabled():  # transformers switches these as well
            (hub.enable_progress_bars if hub_has_bars else hub.disable_progress_bars)()
