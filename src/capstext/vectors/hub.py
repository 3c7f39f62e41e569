"""Read a Hugging Face Hub model's input table and tokeniser."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from capstext.errors import CapstextError
from capstext.hub import Repository
from capstext.vectors.table import PieceTable

# sentence-transformers keeps a static model in a subfolder.
_STATIC_FOLDER = "0_StaticEmbedding/"
_TABLE_NAME = re.compile(
    r"(.+\.)?(word_embeddings|wte|shared|embed_tokens|tok_embeddings)\.weight"
    r"|embedding\.weight|embeddings"
)
_OTHER_CHOICE = (
    "Choose another model, or train offline with --vectors none (the setting vectors=none)."
)


def read_hub_table(source: str) -> PieceTable:
    """Read `hf:OWNER/NAME[@REVISION]`. Files in the cache are used without the network."""
    repository = Repository.named(source, _OTHER_CHOICE)
    tokenizer_file = repository.fetch("tokenizer.json", _STATIC_FOLDER + "tokenizer.json")
    if tokenizer_file is None:
        raise CapstextError(f"{source} has no tokenizer.json. {_OTHER_CHOICE}")
    folder = _STATIC_FOLDER if f"{tokenizer_file.parent.name}/" == _STATIC_FOLDER else ""
    snapshot = tokenizer_file.parent.parent if folder else tokenizer_file.parent
    repository = repository.pinned_to(snapshot)
    weights_file = _fetch_weights(repository, folder)
    if weights_file is None:
        raise CapstextError(
            f"{source} has no input table in safetensors form, and pickled weights are never "
            f"opened. {_OTHER_CHOICE}"
        )
    vectors = _read_table(weights_file, source)
    tokenizer_json, pieces = read_tokenizer(tokenizer_file)
    if vectors.ndim != 2 or len(vectors) < pieces or not np.isfinite(vectors).all():
        raise CapstextError(
            f"The input table of {source}, of shape {vectors.shape}, does not hold a finite "
            f"vector for each of its {pieces:,} pieces. {_OTHER_CHOICE}"
        )
    # Some models pad the table with rows that no piece uses.
    return PieceTable(tokenizer_json, vectors[:pieces], repository.source)


def _fetch_weights(repository: Repository, folder: str) -> Path | None:
    """Fetch the one weights file, or of several shards only the one that holds the table."""
    if whole := repository.fetch(folder + "model.safetensors"):
        return whole
    index = repository.fetch(folder + "model.safetensors.index.json")
    shard_of_tensor = json.loads(index.read_bytes())["weight_map"] if index else {}
    name = _find_table_name(shard_of_tensor)
    return repository.fetch(folder + shard_of_tensor[name]) if name else None


def _find_table_name(tensor_names: Iterable[str]) -> str | None:
    # The shortest name is the shared table, where an encoder and a decoder each have a copy.
    return min(filter(_TABLE_NAME.fullmatch, tensor_names), key=len, default=None)


def _read_table(path: Path, source: str) -> NDArray[np.float32]:
    import ml_dtypes  # noqa: F401  (importing it teaches NumPy bfloat16)
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, framework="numpy") as tensors:
            name = _find_table_name(tensors.keys())
            if name is None:
                raise CapstextError(f"{source} has no input table of a known name. {_OTHER_CHOICE}")
            return np.asarray(tensors.get_tensor(name), dtype=np.float32)
    except SafetensorError as error:
        raise _damaged(path, error) from error


def read_tokenizer(path: Path) -> tuple[str, int]:
    """Return the tokeniser's JSON, and how many rows its ids need."""
    from tokenizers import Tokenizer

    try:
        text = path.read_text(encoding="utf-8")
        return text, max(Tokenizer.from_str(text).get_vocab().values()) + 1
    except Exception as error:  # tokenizers raises nothing more specific
        raise _damaged(path, error) from error


def _damaged(path: Path, error: Exception) -> CapstextError:
    return CapstextError(
        f"{path} is damaged ({error}). Delete the model's folder from that cache and run again."
    )
