"""Keep a copy of a sheet that a person has filled in, before a new one takes its name."""

import logging
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.detection import detect
from capstext.formats.examples.further_files import WORD_SHEET_COLUMNS
from capstext.formats.examples.sheet_columns import LABEL, SUGGESTED, target_title
from capstext.formats.guidance import Guidance
from capstext.formats.layout import read
from capstext.formats.sources.source import open_source
from capstext.formats.tables.records import records_of
from capstext.formats.tables.table import Table, cell_text
from capstext.labelling.doubts import WAS
from capstext.labelling.listing import Listing
from capstext.paths import unused_name

logger = logging.getLogger(__name__)


def keep_filled_sheet(listing: Listing) -> None:
    """Copy the file that the listing will replace, if it may hold a person's labels."""
    out = listing.out
    if not (out and listing.format != "table" and out.is_file() and _may_hold_work(out)):
        return
    copy = unused_name(out.with_stem(f"{out.stem}-old"))
    try:
        shutil.copy2(out, copy)
    except OSError as error:
        raise CapstextError(
            f"{out} may hold your labels, and cannot be copied: {error.strerror}. "
            "Give --out another name."
        ) from None
    logger.warning("The earlier %s may hold your labels, so it is kept as %s.", out, copy)


def _may_hold_work(path: Path) -> bool:
    try:
        with ExitStack() as files:
            source = open_source(path, Guidance(hints=ReadOptions()), files)
            sheet = read(source, detect(source, choose_columns=False))
            # A tagger's drafts come filled in, so nothing shows whether they were corrected.
            if not isinstance(sheet, Table) or set(WORD_SHEET_COLUMNS) <= set(sheet.columns):
                return True
            return any(_is_filled(row) for _, row in records_of(sheet))
    except CapstextError:
        return path.stat().st_size > 0


def _is_filled(row: Mapping[str, object]) -> bool:
    if "reason" in row and "score" in row:
        # An audit's rows come filled in, and a person may type any label over one, or none.
        return WAS not in row or cell_text(row.get(LABEL)) != cell_text(row[WAS])
    prefix = f"{SUGGESTED}_"
    targets = [target_title(name.removeprefix(prefix)) for name in row if name.startswith(prefix)]
    return any(cell_text(row.get(name)) for name in (LABEL, *targets))
