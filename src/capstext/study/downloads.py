"""Find a published data file: in the user's folder, in the cache, or at its address."""

import csv
import logging
from importlib.resources import files
from pathlib import Path

import pooch

from capstext.downloads import PublishedFile, cache_folder, download
from capstext.errors import CapstextError

logger = logging.getLogger(__name__)


def published(name: str) -> PublishedFile:
    lines = files(__package__).joinpath("addresses.tsv").read_text().splitlines()
    address, sha256 = {row[0]: row[1:] for row in csv.reader(lines, delimiter="\t")}[name]
    return PublishedFile(name, address, None if sha256 == "unknown" else sha256)


def find_file(file: PublishedFile, folder: Path | None) -> Path:
    if file.sha256 is None:
        logger.warning("%s has no known SHA-256, so it cannot be checked.", file.name)
    return _download(file) if folder is None else _in_folder(file, folder)


def _in_folder(file: PublishedFile, folder: Path) -> Path:
    places = folder / file.name, folder / Path(file.name).name
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        raise CapstextError(
            f"{places[0]} is missing. Save {file.address} there, or leave it out with --only."
        )
    if file.sha256 not in (None, pooch.file_hash(path)):
        raise CapstextError(
            f"{path} is not the published file: its SHA-256 differs. Save {file.address} there, "
            "or list your own file in the study by its path."
        )
    return path


def _download(file: PublishedFile) -> Path:
    try:
        return download(file, cache_folder())
    except CapstextError as error:
        raise CapstextError(
            f"{error}\n"
            f"To work offline, save it as FOLDER/{file.name} and pass --data-folder FOLDER."
        ) from error
