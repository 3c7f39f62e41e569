"""Open a model from a folder or from the Hugging Face Hub."""

import os

from capstext.errors import CapstextError
from capstext.hub import HUB_PREFIX, Repository
from capstext.paths import as_path
from capstext.storage.bundle import Bundle
from capstext.storage.entries import MANIFEST
from capstext.storage.folder import read_model

_ADVICE = "A local model is named without hf: before it."


def open_model(place: str | os.PathLike[str], *, defers_parts: bool = False) -> Bundle:
    """Read a model from its folder, or from the Hub if the name starts with `hf:`."""
    path = as_path(place)
    source = path.as_posix()
    if not source.startswith(HUB_PREFIX):
        return read_model(path, defers_parts=defers_parts)
    repository = Repository.named(source, _ADVICE)
    manifest = repository.fetch(MANIFEST)
    if manifest is None:
        raise CapstextError(f"{source} is not a capstext model: it has no {MANIFEST}.")
    fetch = repository.pinned_to(manifest.parent).fetch
    return read_model(manifest.parent, defers_parts=defers_parts, fetch=fetch)
