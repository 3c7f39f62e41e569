"""Synonyms from a WordNet database, in the layout of its manual page wndb(5WN)."""

import os
from collections.abc import Container
from pathlib import Path

from capstext.errors import CapstextError
from capstext.paths import as_path
from capstext.vectors.published import fetch_wordnet

_PARTS_OF_SPEECH = "noun", "verb", "adj", "adv"
_USUAL_FOLDER = Path("/usr/share/wordnet")


def read_synonyms(folder: str | None, words: Container[str]) -> dict[str, list[str]]:
    """Read the one-word synonyms of those `words` that WordNet lists, commoner senses first."""
    path = _find(folder or os.environ.get("WNSEARCHDIR"))
    if (path / "dict").is_dir():
        path /= "dict"
    senses: dict[str, list[tuple[int, list[str]]]] = {}  # each sense's rank, and its words
    try:
        for part in _PARTS_OF_SPEECH:
            synsets = {fields[0]: _members(fields) for fields in _entries(path / f"data.{part}")}
            for headword, _, count, *rest in _entries(path / f"index.{part}"):
                if headword in words:
                    # An index line ends with its synsets' offsets, the most used sense first.
                    members = (synsets[offset] for offset in rest[-int(count) :])
                    senses.setdefault(headword, []).extend(enumerate(members))
    except (OSError, ValueError, LookupError) as error:
        raise CapstextError(
            f"Cannot read WordNet in {path}: {error}. Name the folder that holds index.noun and "
            "data.noun with --set wordnet=FOLDER."
        ) from error
    synonyms = {}
    for word, ranked in senses.items():
        ranked.sort(key=lambda sense: sense[0])
        others = dict.fromkeys(other for _, members in ranked for other in members)
        synonyms[word] = [other for other in others if other != word and other.isalpha()]
    return synonyms


def _find(folder: str | None) -> Path:
    if folder:
        return as_path(folder)
    return _USUAL_FOLDER if _USUAL_FOLDER.is_dir() else fetch_wordnet()


def _entries(path: Path) -> list[list[str]]:
    lines = path.read_text(encoding="utf-8").splitlines()
    # The licence at the top is indented, and a bar starts a synset's gloss.
    return [line.partition("|")[0].split() for line in lines if line[:1].strip()]


def _members(fields: list[str]) -> list[str]:
    """List a synset's words. Each has a number after it, an adjective perhaps a marker: `(a)`."""
    count = int(fields[3], 16)
    words = fields[4 : 4 + 2 * count : 2]
    return [word.partition("(")[0].lower() for word in words]
