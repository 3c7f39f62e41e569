"""Fetch files from the Hugging Face Hub, whose libraries take a while to load, on first use."""

import errno
import logging
import os
import re
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from capstext.errors import CapstextError, first_line

logger = logging.getLogger(__name__)

HUB_PREFIX = "hf:"

_SOURCE = re.compile(HUB_PREFIX + r"([\w.-]+/[\w.-]+)(?:@(\S+))?")
_COMMIT = re.compile("[0-9a-f]{40}")
_WAITS = 1, 2, 4, 8  # seconds before each further try
_DISK_ERRORS = {errno.EACCES, errno.EROFS, errno.ENOSPC, errno.EDQUOT, errno.ENOTDIR, errno.EEXIST}

# The models that defaults name are taken at the commits that were measured, unless one is given.
_PINNED = {
    "FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "FacebookAI/xlm-roberta-base": "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    "intfloat/e5-base-v2": "f52bf8ec8c7124536f0efb74aca902b2995e5bcd",
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    ),
    "sentence-transformers/paraphrase-multilingual-mpnet-base-v2": (
        "4328cf26390c98c5e3c738b4460a05b95f4911f5"
    ),
}


@dataclass(frozen=True)
class Repository:
    """A model on the Hub, at one revision."""

    name: str
    revision: str
    advice: str  # it ends every error

    @classmethod
    def named(cls, source: str, advice: str) -> Self:
        parts = _SOURCE.fullmatch(source)
        if parts is None:
            raise CapstextError(f"{source!r} is not a Hub model. Write hf:OWNER/NAME[@REVISION].")
        return cls(parts[1], parts[2] or _PINNED.get(parts[1], "main"), advice)

    @property
    def source(self) -> str:
        return f"{HUB_PREFIX}{self.name}@{self.revision}"

    def pinned_to(self, snapshot: Path) -> Self:
        """Pin the other files to this file's commit, after which the cache names its folder."""
        return replace(self, revision=snapshot.name)

    def fetch(self, *filenames: str) -> Path | None:
        """Return the first of these files that the model has, downloaded if need be, or None."""
        try:
            with warnings.catch_warnings():
                # In a notebook without widgets, tqdm would warn of them even with nothing to fetch.
                warnings.filterwarnings("ignore", "IProgress not found")
                return self._first_of(filenames)
        except Exception as error:  # the HTTP client, and so its errors, vary between releases
            cause, remedy = self._explained(error)
            raise CapstextError(f"{cause} {remedy} {self.advice}") from error

    def _first_of(self, filenames: Sequence[str]) -> Path | None:
        from huggingface_hub import constants, try_to_load_from_cache

        # The cache remembers which files a commit lacks, but a branch may have moved on.
        trusts_absence = _COMMIT.fullmatch(self.revision) or constants.HF_HUB_OFFLINE
        to_ask_for = []
        for filename in filenames:
            cached = try_to_load_from_cache(self.name, filename, revision=self.revision)
            if isinstance(cached, str):
                return Path(cached)
            is_known_absent = cached is not None
            if not (is_known_absent and trusts_absence):
                to_ask_for.append(filename)
        for filename in to_ask_for:
            if downloaded := self._download(filename):
                return downloaded
        return None

    def _download(self, filename: str, waits: Sequence[int] = _WAITS) -> Path | None:
        import huggingface_hub as hub
        from huggingface_hub import errors

        self._check_connection(filename)
        try:
            return Path(hub.hf_hub_download(self.name, filename, revision=self.revision))
        except errors.EntryNotFoundError as error:
            if isinstance(error, errors.LocalEntryNotFoundError):
                raise
            return None
        except errors.HfHubHTTPError as error:
            # The library asks again if a file's description fails so, but not if its content does.
            if not waits or _status(error) < 500:
                raise
            time.sleep(waits[0])
            return self._download(filename, waits[1:])

    def _explained(self, error: Exception) -> tuple[str, str]:
        """Name the cause of a failed download, and its remedy."""
        from huggingface_hub import constants, errors

        if isinstance(error, errors.GatedRepoError):
            return (
                f"{self.name} is gated.",
                "Ask for access on its page on the Hugging Face Hub, and log in (`hf auth login`).",
            )
        if isinstance(error, errors.RepositoryNotFoundError | errors.RevisionNotFoundError):
            return (
                f"The Hugging Face Hub has no {self.name} at revision {self.revision}, or it needs "
                "a login (`hf auth login`).",
                "Check the name.",
            )
        if status := _busy_status(error) or _busy_status(error.__cause__):
            return (
                f"The Hugging Face Hub is too busy to send {self.name} (status {status}).",
                "Try again later. After a login (`hf auth login`) it allows more requests.",
            )
        if _status(error) in (401, 403):
            return (
                f"The Hugging Face Hub refuses to send {self.name} (status {_status(error)}).",
                "Log in (`hf auth login`) with a token that may read it.",
            )
        if disk_error := _disk_error(error):
            return (
                f"{self.name} cannot be saved in {constants.HF_HUB_CACHE}: {disk_error}.",
                "Set HF_HOME to a folder that you can write to, on a disk with room.",
            )
        return (
            f"{self.name} is not in the cache and cannot be downloaded from the Hugging Face "
            f"Hub ({first_line(error)}).",
            "Check the name and the network.",
        )

    def _check_connection(self, filename: str) -> None:
        """Fail at once without a network, where a download would retry for half a minute."""
        import huggingface_hub as hub
        from huggingface_hub.errors import EntryNotFoundError

        url = hub.hf_hub_url(self.name, filename, revision=self.revision)
        try:
            size = hub.get_hf_file_metadata(url).size or 0
        except EntryNotFoundError:
            return  # the download records this in the cache
        except Exception as error:
            if _busy_status(error):
                return  # the download waits, and tries again
            raise
        logger.info("Downloading %s of %s (%.1f MB), once.", filename, self.name, size / 1e6)


def _disk_error(error: Exception) -> str | None:
    """Name what kept a download off the disk. The Hub's Rust client gives only a message."""
    for code in _DISK_ERRORS:
        if getattr(error, "errno", None) == code or f"(os error {code})" in str(error):
            return os.strerror(code)
    return None


def _status(error: BaseException | None) -> int:
    """Return the HTTP status of the response that caused an error, or 0."""
    response = getattr(error, "response", None)
    return int(getattr(response, "status_code", 0))


def _busy_status(error: BaseException | None) -> int | None:
    status = _status(error)
    return status if status == 429 or status >= 500 else None
