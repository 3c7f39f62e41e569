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
    """Return the encoder's folder, and the name that a model records for it.

    A name without `hf:` is a local folder, if there is one.
    """
    folder = as_path(source)
    if folder.is_dir():
        name = folder.absolute().name
    elif source.startswith((".", "/", "~")) or "/" not in source:
        raise CapstextError(f"There is no folder {source}, and a Hub model is OWNER/NAME. {ADVICE}")
    else:
        folder, name = _fetch_from_hub(source)
    for file in _FILES:
        if not (folder / file).is_file():
            raise _lacking(name, file)
    return folder, name


def _fetch_from_hub(source: str) -> tuple[Path, str]:
    repository = Repository.named(HUB_PREFIX + source.removeprefix(HUB_PREFIX), ADVICE)
    config_file = repository.fetch("config.json")
    if config_file is None:
        raise _lacking(repository.name, "config.json")
    repository = repository.pinned_to(config_file.parent)
    for file in _FILES:
        if repository.fetch(file) is None:
            raise _lacking(repository.source, file)
    return config_file.parent, repository.source


def _lacking(name: str, file: str) -> CapstextError:
    return CapstextError(f"{name} has no {file}, which an encoder needs. {ADVICE}")
