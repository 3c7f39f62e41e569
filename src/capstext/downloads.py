"""Download a published file, with its size and progress, and check it."""

import logging
from pathlib import Path
from typing import NamedTuple

from capstext.display.meter import Meter
from capstext.errors import CapstextError

logger = logging.getLogger(__name__)

_MEGABYTE = 1_000_000


class PublishedFile(NamedTuple):
    name: str  # such as trec/TREC.train
    address: str
    sha256: str | None


def cache_folder() -> Path:
    import pooch

    return Path(pooch.os_cache("capstext"))


def download(file: PublishedFile, folder: Path) -> Path:
    """Return the file in `folder`. It gets there only when it is whole, and its hash is right."""
    import pooch

    target = folder / file.name
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        with Meter(f"Downloading {target.name}", "MB") as meter:
            downloader = pooch.HTTPDownloader(_Progress(file.address, meter), chunk_size=_MEGABYTE)
            pooch.retrieve(
                file.address, file.sha256, target.name, target.parent, downloader=downloader
            )
    except (OSError, ValueError) as error:  # a network error is an OSError; a wrong hash the other
        raise CapstextError(f"Cannot download {file.address}: {error}") from error
    return target


class _Progress:
    """What pooch takes for a progress bar. It sets `total`, and then reports each chunk."""

    def __init__(self, address: str, meter: Meter) -> None:
        self.total = 0  # in bytes, or 0 if the server does not say
        self._done = 0
        self._address = address
        self._meter = meter

    def update(self, size: int) -> None:
        if not self._done:
            amount = f" ({self.total / _MEGABYTE:,.1f} MB)" if self.total else ""
            logger.info("Downloading %s%s, once.", self._address, amount)
        self._done += size
        total = self.total // _MEGABYTE or None
        done = self._done // _MEGABYTE
        self._meter.advance(min(done, total or done), total)

    def reset(self) -> None:
        pass

    def close(self) -> None:
        pass
