"""A gzip file is recognised so that the error can say how to unpack it."""

from typing import NoReturn

from capstext.errors import CapstextError
from capstext.formats.source import Format, Source


def _refuse(source: Source) -> NoReturn:
    raise CapstextError(f"{source.name} is compressed. Unpack it first, for example with gunzip.")


GZIP = Format("gzip", (), lambda source: source.signature.startswith(b"\x1f\x8b"), _refuse)
