"""Vectors, and WordNet, that are known by name and downloaded once."""

import logging
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from capstext.downloads import PublishedFile, cache_folder, download
from capstext.errors import CapstextError
from capstext.vectors.archives import unpack

logger = logging.getLogger(__name__)

_GOOGLE_DRIVE = "https://drive.usercontent.google.com/download?export=download&confirm=t&id="
_FASTTEXT = "https://dl.fbaipublicfiles.com/fasttext/vectors-crawl"
_NLTK = "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages"
_CONDA_FORGE = "https://conda.anaconda.org/conda-forge"

_FASTTEXT_NAME = re.compile(r"fasttext-([a-z]{2,3})")


class Published(NamedTuple):
    """Where to get something: a file that is read as it is, or with `members` an archive."""

    copies: tuple[PublishedFile, ...]  # tried in turn
    inner_folder: str = ""
    members: tuple[str, ...] = ()


def _file(address: str, sha256: str | None) -> PublishedFile:
    return PublishedFile(address.rpartition("/")[2], address, sha256)


def _from_nltk(package: str, sha256: str, *members: str) -> Published:
    # This has all of NLTK's data, in 496 MB. Some networks reach only package registries.
    everything = _file(
        f"{_CONDA_FORGE}/linux-64/nltk_data-2022.05.27-ha770c72_0.tar.bz2",
        "d29646b53ef23631c7ce77058ef4523531b31b307e960c5225a4af2c0690ef3e",
    )
    own = _file(f"{_NLTK}/{package}.zip", sha256)
    return Published((own, everything), package.rpartition("/")[2], members)


def _from_spacy(pipeline: str, sha256: str) -> Published:
    package = _file(
        f"{_CONDA_FORGE}/noarch/spacy-model-{pipeline}-3.8.0-pyhd8ed1ab_0.conda", sha256
    )
    members = "vocab/strings.json", "vocab/key2row", "vocab/vectors"
    return Published((package,), f"{pipeline}-3.8.0", members)


_VECTORS = {
    "word2vec-google-news": Published(
        (
            PublishedFile(
                "GoogleNews-vectors-negative300.bin.gz",
                _GOOGLE_DRIVE + "0B7XkCwpI5KDYNlNUTTlSS21pQmM",
                "21c05ae916a67a4da59b1d006903355cced7de7da1e42bff9f0504198c748da8",
            ),
        )
    ),
    "word2vec-sample": _from_nltk(
        "models/word2vec_sample",
        "d29ff84a6ceca407f8578648568c55894dac34641ceb1fa02f920264fe326b43",
        "pruned.word2vec.txt",
    ),
    "en_core_web_lg": _from_spacy(
        "en_core_web_lg", "7f327ddbca8c1a72d9e2540dfdb11c1a6a0d2303b56d0f0f9420a8c8565850c5"
    ),
    "es_core_news_md": _from_spacy(
        "es_core_news_md", "d9326356f53a8dc9c140d7475989ccf737dc1e66748ad22fe51ea8f64fa26037"
    ),
}
_WORDNET = _from_nltk(
    "corpora/wordnet",
    "cbda5ea6eef7f36a97a43d4a75f85e07fccbb4f23657d27b4ccbc93e2646ab59",
    *(f"{kind}.{part}" for kind in ("data", "index") for part in ("noun", "verb", "adj", "adv")),
)

NAMES = (*_VECTORS, "fasttext-LANGUAGE")


def published_vectors(name: str) -> Published | None:
    if language := _FASTTEXT_NAME.fullmatch(name):
        # fastText publishes no hashes, but gzip's own checksum is checked as the file is read.
        return Published((_file(f"{_FASTTEXT}/cc.{language[1]}.300.vec.gz", None),))
    return _VECTORS.get(name)


def fetch_wordnet() -> Path:
    return fetch("wordnet", _WORDNET, "name a copy's folder with --set wordnet=FOLDER")


def fetch(name: str, published: Published, advice: str) -> Path:
    """Return the cache's file or folder of this name, which is there whole or not at all."""
    target = cache_folder() / "vectors" / name
    if target.exists():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as work:
            found = _download_and_unpack(published, Path(work))
            if not target.exists():  # another process may have been quicker
                found.replace(target)
    except OSError as error:
        raise CapstextError(f"Cannot save {name} in {target.parent}: {error}.") from error
    except CapstextError as error:
        raise CapstextError(f"{error}\nTo do without the download, {advice}.") from error
    return target


def _download_and_unpack(published: Published, work: Path) -> Path:
    file = _download_any(published.copies, work)
    if not published.members:
        return file
    logger.info("Unpacking %s.", file.name)
    folder = work / "unpacked"
    unpack(file, published.inner_folder, published.members, folder)
    return folder / published.members[0] if len(published.members) == 1 else folder


def _download_any(copies: tuple[PublishedFile, ...], folder: Path) -> Path:
    *first_choices, last = copies
    for copy in first_choices:
        try:
            return download(copy, folder)
        except CapstextError:
            logger.info("Cannot download %s, so another copy is tried.", copy.address)
    return download(last, folder)
