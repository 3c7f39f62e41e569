"""Open whatever `--vectors` names."""

from collections.abc import Set

from capstext.errors import CapstextError
from capstext.hub import HUB_PREFIX
from capstext.paths import as_path
from capstext.vectors.files import read_vector_file
from capstext.vectors.hub import read_hub_table
from capstext.vectors.published import NAMES, fetch, published_vectors
from capstext.vectors.selection import WordSelection
from capstext.vectors.spacy_folder import read_spacy_folder
from capstext.vectors.table import PieceTable, WordTable


def read_vectors(source: str, *, wanted: Set[str], extra: int) -> WordTable | PieceTable:
    """Read a vector file, a spaCy pipeline's folder, published vectors or `hf:OWNER/NAME`.

    Of a source of whole words, this keeps those that are in `wanted` as written or
    lower-cased, and the `extra` most frequent others. A piece table is kept whole.
    """
    if source.startswith(HUB_PREFIX):
        return read_hub_table(source)
    path = as_path(source)
    published = published_vectors(source)
    if published and not path.exists():
        path = fetch(source, published, "give --vectors the path of a copy")
    selection = WordSelection(wanted, extra)
    try:
        if path.is_dir():
            read_spacy_folder(path, selection)
        else:
            read_vector_file(path, selection)
    except OSError as error:
        raise CapstextError(
            f"Cannot read {error.filename or path}: {error.strerror or error}. --vectors takes a "
            "vector file, a spaCy pipeline's folder, hf:OWNER/NAME for a Hub model, none, or one "
            f"of the names {', '.join(NAMES)}."
        ) from error
    return selection.to_table(path)
