"""Choose the columns of tags in a table with a word on each row."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from capstext.data.columns import BLANK
from capstext.errors import CapstextError
from capstext.formats.columns.column import Column
from capstext.formats.guidance import Guidance
from capstext.formats.parsing.names import LABEL_NAMES, TAG_NAMES
from capstext.formats.tables.conllu import HEAD, MORPHOLOGY_COLUMNS, UNIVERSAL_TAGS, UPOS

logger = logging.getLogger(__name__)

_UNIVERSAL_ENTITIES = frozenset({"PER", "ORG", "LOC", "OTH"})


def with_all_columns(
    guidance: Guidance, name: str, columns: Sequence[str], cells: Callable[[int], Iterable[str]]
) -> Guidance:
    """Replace `--tag-column all` with the columns that the file fills. `cells` lists a column's."""
    keys = [column.strip().casefold() for column in columns]
    options = guidance.options
    if guidance.hints.task or options.more_tag_columns or "all" in keys:
        return guidance
    places = (keys.index(key) for key in MORPHOLOGY_COLUMNS if key in keys)
    filled = [columns[n] for n in places if any(cell not in ("", BLANK) for cell in cells(n))]
    if not options.wants_all_columns:
        if len(filled) > 1 and options.task != "classify":
            logger.info("%s fills %s. --tag-column all learns them all.", name, ", ".join(filled))
        return guidance
    if not filled:
        *others, last = map(str.upper, MORPHOLOGY_COLUMNS)
        raise CapstextError(
            f"{name} fills no column named {', '.join(others)} or {last}, which --tag-column all "
            "learns. Name the columns with --tag-column instead."
        )
    return replace(guidance, options=options.with_tag_columns(filled))


def likeliest_tags(columns: list[Column]) -> Column | None:
    """Return the last column with the most telling name, preferring real tags to predicted."""
    given = [c for c in columns if not c.is_predicted]
    likeliest = (
        [c for c in given if c.key == "upos"]
        or [c for c in given if c.named(TAG_NAMES) or c.key in TAG_NAMES]
        or [c for c in given if c.named(LABEL_NAMES)]
        or [c for c in columns if c.named(TAG_NAMES)]
        or _upos_of_a_treebank(columns)
        or _without_remarks([c for c in columns if len(c.values) * 2 > len(c.cells)])
        or columns
    )
    return likeliest[-1] if likeliest else None


def _upos_of_a_treebank(columns: list[Column]) -> list[Column]:
    """Know CoNLL-U that was pasted into a sheet by its universal tags, and its numbered heads."""
    by_place = {c.index: c for c in columns if not c.key}
    upos, head = by_place.get(UPOS), by_place.get(HEAD)
    if not (upos and head and all(cell.isdecimal() or cell == BLANK for cell in head.values)):
        return []
    return [upos] if UNIVERSAL_TAGS.issuperset(upos.values) else []


def _without_remarks(columns: list[Column]) -> list[Column]:
    """Drop the columns after the entities that say something else, such as who entities them."""
    entities = [c for c in columns if c.span_types]
    if not entities:
        # A last column of signs or numbers alone, such as Flair's for a space after the word.
        while len(columns) > 1 and not any(map(str.isalnum, "".join(columns[-1].values))):
            columns = columns[:-1]
        return columns
    if _is_universal_ner(columns, entities[0]):
        return entities[:1]
    kept = [c for c in columns if c.index <= entities[-1].index or _are_tags(c)]
    if len(entities) > 1 and kept[-1] is entities[-1]:
        outer, inner = (c.span_types or [] for c in entities[-2:])
        if 2 * len(inner) < len(outer) and {*inner} & {*outer}:
            return [entities[-2]]  # The last holds the entities that are nested in others.
    return kept


def _is_universal_ner(columns: list[Column], entities: Column) -> bool:
    """Tell whether a number and a word are followed by the tag, an earlier tag and an annotator."""
    last = columns[-1]
    if (entities.index, last.index) != (2, 4) or last.span_types or _are_tags(last):
        return False
    return {*(entities.span_types or ())} <= _UNIVERSAL_ENTITIES


def _are_tags(column: Column) -> bool:
    """Tell tags from a column of placeholders, offsets, words or annotators."""
    worded = sum(value[0].isalpha() for value in column.values) > 0.6 * len(column.cells)
    changes = column.runs() * 3 > len(column.values)
    return worded and changes and (column.repeats or "".join(column.values).isupper())
