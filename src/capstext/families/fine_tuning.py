"""Choose and load the `accurate` preset's transformer."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray

from capstext.errors import CapstextError, first_line, missing_extra
from capstext.families.encoder_files import ADVICE, find_encoder
from capstext.families.sources import Sources, StoredTransformer
from capstext.hub import HUB_PREFIX
from capstext.nn.transformer import MODEL_OPTIONS, Transformer, import_transformers, without_table
from capstext.scoring.sessions import Session
from capstext.text.bags import Floats
from capstext.text.pieces import LONGEST_WINDOW, EncoderPieces
from capstext.text.pretrained import PieceLookup
from capstext.vectors.hub import read_tokenizer
from capstext.vectors.language import is_english

if TYPE_CHECKING:
    from transformers import PretrainedConfig, PreTrainedModel

logger = logging.getLogger(__name__)

_ROWS_AT_ONCE = 8192
_TOLERANCE = 0.05  # of states at unit size, from weights that were rounded to half precision


def load_encoder(
    source: str | None, words: Counter[str], default: Callable[[bool], str]
) -> Sources:
    """Load `source`, or else the `default` for text that is or is not English."""
    import_transformers()  # a missing library is named before anything is downloaded
    if not find_spec("onnxscript"):  # torch's exporter needs it
        raise missing_extra("--preset accurate", "accurate")
    folder, name = find_encoder(source or HUB_PREFIX + default(is_english(words, ADVICE)))
    tokenizer_json, piece_count = read_tokenizer(folder / "tokenizer.json")
    try:
        with _quiet_transformers():
            encoder, pieces = _converted(folder, tokenizer_json, piece_count)
    except Exception as error:  # each architecture fails in its own way
        cause = first_line(error)
        raise CapstextError(f"{name} cannot serve as the encoder: {cause} {ADVICE}") from error
    size = sum(weight.size for weight in encoder.weights.values())
    logger.info("Encoder: %s, %.0f million weights besides its input table.", name, size / 1e6)
    return Sources(pieces, name, encoder=encoder)


def _converted(
    folder: Path, tokenizer_json: str, piece_count: int
) -> tuple[StoredTransformer, EncoderPieces]:
    """Part a published model into its layers and its input table, as a saved model holds them."""
    model, loading_info = import_transformers().AutoModel.from_pretrained(
        folder, output_loading_info=True, **MODEL_OPTIONS
    )
    table, scales = _quantised(model.get_input_embeddings(), piece_count)
    transformer = Transformer(without_table(model))
    weights = {key: value.half().numpy() for key, value in transformer.state_dict().items()}
    missing = [key for key in loading_info["missing_keys"] if f"transformer.{key}" in weights]
    if missing:
        raise ValueError(f"its weights lack {min(missing)}")

    # Exporting now finds an encoder that cannot be saved, before it has been trained.
    longest = min(_longest_input(model), LONGEST_WINDOW)
    graph = transformer.to_onnx(table.shape[1], longest)
    _shrink_vocabulary(model.config)
    encoder = StoredTransformer(model.config.to_json_string(), weights, graph)
    width = _checked_width(transformer, encoder, sample=table[1:15] * scales[1:15, None])
    return encoder, EncoderPieces(PieceLookup(tokenizer_json), table, scales, longest, [width])


def _longest_input(model: "PreTrainedModel") -> int:
    """Count the pieces that it can read at once. RoBERTa counts positions on from its padding."""
    positions: int = getattr(model.config, "max_position_embeddings", None) or 512
    embeddings = getattr(model, "embeddings", None)
    padding_row = getattr(embeddings, "padding_idx", None) or 0
    return positions - max(padding_row + 1, 2)


def _shrink_vocabulary(config: "PretrainedConfig") -> None:
    """A rebuilt model's own table is never used, so it need only hold the special pieces."""
    special_ids = [
        value
        for key, value in config.to_dict().items()
        if key.endswith("_token_id") and isinstance(value, int)
    ]
    config.vocab_size = max(special_ids, default=0) + 1


@torch.no_grad()
def _checked_width(transformer: Transformer, encoder: StoredTransformer, sample: Floats) -> int:
    """Check the graph on a shape that it was not traced with, and return the states' width.

    `sample` holds some rows of the input table. ELECTRA's and ALBERT's states are wider than those.
    """
    vectors = np.resize(sample, (3, 7, sample.shape[1]))  # [windows, length, width]
    mask = np.tri(3, 7, 4, np.int64)  # windows of 5, 6 and 7 pieces
    expected = transformer(torch.from_numpy(vectors), torch.from_numpy(mask)).numpy()
    session = Session(encoder.graph, 1, encoder.weights)
    (found,) = session({"vectors": vectors, "mask": mask})
    if abs(found - expected)[mask > 0].mean() > _TOLERANCE:
        raise ValueError("its exported graph gives other states than it does.")
    return int(found.shape[-1])


@torch.no_grad()
def _quantised(embedding: torch.nn.Module, piece_count: int) -> tuple[NDArray[np.int8], Floats]:
    """Return the input table as int8, after a zero row, and the scale of each row."""
    tables, scales = [], []
    for ids in torch.split(torch.arange(piece_count), _ROWS_AT_ONCE):
        vectors = embedding(ids)  # calling the module applies any scaling of its own
        row_scales = vectors.abs().amax(1).clamp_min(1e-12) / 127
        tables.append((vectors / row_scales[:, None]).round().to(torch.int8))
        scales.append(row_scales)
    return np.pad(torch.cat(tables), ((1, 0), (0, 0))), np.pad(torch.cat(scales), (1, 0))


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """Silence transformers, which would list every unused weight of the pretraining head."""
    settings = import_transformers().logging
    hub = import_module("huggingface_hub.utils")  # it documents names that it does not export
    verbosity = settings.get_verbosity()
    had_bars = settings.is_progress_bar_enabled()
    hub_had_bars = not hub.are_progress_bars_disabled()
    settings.set_verbosity_error()
    settings.disable_progress_bar()
    try:
        yield
    finally:
        settings.set_verbosity(verbosity)
        if had_bars:
            settings.enable_progress_bar()
        # transformers switches the Hub's bars along with its own.
        hub_has_bars = not hub.are_progress_bars_disabled()
        if hub_had_bars and not hub_has_bars:
            hub.enable_progress_bars()
        elif hub_has_bars and not hub_had_bars:
            hub.disable_progress_bars()
