"""Fetch files from the Hugging Face Hub, whose libraries take a while to load, on first use."""

import logging
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from capstext.errors import CapstextError, UnreachableError, first_line

logger = logging.getLogger(__name__)

HUB_PREFIX = "hf:"

_SOURCE = re.compile(HUB_PREFIX + r"([\w.-]+/[\w.-]+)(?:@(\S+))?")


@dataclass(frozen=True)
class Repository:
    name: str
    revision: str
    advice: str  # it ends every error

    @classmethod
    def named(cls, source: str, advice: str) -> Self:
        parts = _SOURCE.fullmatch(source)
        if parts is None:
            raise CapstextError(f"{source!r} is not a Hub model. Write hf:OWNER/NAME[@REVISION].")
        return cls(parts[1], parts[2] or "main", advice)

    @property
    def source(self) -> str:
        return f"{HUB_PREFIX}{self.name}@{self.revision}"

    def pinned_to(self, snapshot: Path) -> Self:
        """Pin the other files to this file's commit, after which the cache names its folder."""
        return replace(self, revision=snapshot.name)

    def fetch(self, filename: str) -> Path | None:
        """Return the cached file, downloaded if need be, or None if the model has no such file."""
        import huggingface_hub as hub
        from huggingface_hub import errors

        try:
            # The cache also remembers which files do not exist.
            cached = hub.try_to_load_from_cache(self.name, filename, revision=self.revision)
            if cached is not None:
                return Path(cached) if isinstance(cached, str) else None
            self._check_connection(filename)
            return Path(hub.hf_hub_download(self.name, filename, revision=self.revision))
        except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
            raise UnreachableError(
                f"The Hugging Face Hub has no {self.name} at revision {self.revision}, or it needs "
                "a login (`hf auth login`).",
                f"Check the name. {self.advice}",
            ) from error
        except Exception as error:  # the HTTP client, and so its errors, vary between releases
            absent = isinstance(error, errors.EntryNotFoundError)
            if absent and not isinstance(error, errors.LocalEntryNotFoundError):
                return None
            cause = first_line(error)
            raise UnreachableError(
                f"{self.name} is not in the cache and cannot be downloaded from the Hugging Face "
                f"Hub ({cause}).",
                f"Check the name and the network. {self.advice}",
            ) from error

    def _check_connection(self, filename: str) -> None:
        """Fail at once without a network, where a download would retry for half a minute."""
        import huggingface_hub as hub
        from huggingface_hub.errors import EntryNotFoundError

        url = hub.hf_hub_url(self.name, filename, revision=self.revision)
        try:
            size = hub.get_hf_file_metadata(url).size or 0
        except EntryNotFoundError:
            return  # the download records this in the cache
        logger.info("Downloading %s of %s (%.1f MB), once.", filename, self.name, size / 1e6)
