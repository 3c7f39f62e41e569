"""Find a pretrained encoder's files, on the Hub or in a folder."""

from pathlib import Path

from capstext.errors import CapstextError
from capstext.hub import HUB_PREFIX, Repository
from capstext.paths import as_path

ADVICE = (
    "--set encoder= names another Hub model or a folder. To train offline without an encoder, use "
    "the default preset or fast with --vectors none (the setting vectors=none)."
)
_FILES = ("config.json", "tokenizer.json", "model.safetensors")


def find_encoder(source: str) -> tuple[Path, str]:
    """Find the encoder's folder. A name without `hf:` is a local folder, if there is one."""
    folder = as_path(source)
    name = folder.absolute().name
    if not folder.is_dir():
        if source.startswith((".", "/", "~")) or "/" not in source:
            raise CapstextError(
                f"There is no folder {source}, and a Hub model is OWNER/NAME. {ADVICE}"
            )
        repository = Repository.named(HUB_PREFIX + source.removeprefix(HUB_PREFIX), ADVICE)
        name = repository.name
        if config := repository.fetch(_FILES[0]):
            repository = repository.pinned_to(config.parent)
            folder, name = config.parent, repository.source
            all(map(repository.fetch, _FILES))
    for file in _FILES:
        if not (folder / file).is_file():
            raise CapstextError(f"{name} has no {file}, which an encoder needs. {ADVICE}")
    return folder, name
