"""Turn cells into labels, merge their spellings and split cells with several."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from capstext.data.labels import Answer, Label, label_key, members, whole_number
from capstext.data.read_options import ReadOptions
from capstext.formats.cells.literals import cell_value
from capstext.formats.cells.objects import labels_in
from capstext.formats.tables.table import cell_text

logger = logging.getLogger(__name__)

NO_SEPARATOR = "none"
CONTAINERS = (list, tuple, set, frozenset, dict)
_USUAL_SEPARATORS = ",;|#"
# What a spreadsheet shows where a formula found nothing, and what a database dumps for NULL.
_NO_LABELS = frozenset({"", "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "\\N"})
_DOTTED_CODE = re.compile(r"\d+\.(?!50?$)\d*[1-9]\d*")  # 250.1, but no half such as 4.5


def read_label(cell: object, keep_types: bool) -> Label | None:
    if keep_types and isinstance(cell, int):
        return cell
    text = cell_text(cell)
    return None if text in _NO_LABELS else unicodedata.normalize("NFC", text)


def unnumbered(label: Label) -> str:
    """Drop the number of an item in a list, as in `1. Billing`."""
    return re.sub(r"^\d{1,3}[.)]\s+", "", str(label))


def read_answer(cell: object, keep_types: bool) -> Answer | None:
    """Return a label, or a tuple for a cell that holds a list, choices or scores."""
    value = cell_value(cell)
    items = labels_in(value) if isinstance(value, CONTAINERS) else None
    if items is None:
        return read_label(cell, keep_types)
    labels = (read_label(item, keep_types) for item in items)
    return tuple(label for label in labels if label is not None)


def find_separator(name: str, answers: Sequence[Answer], known: Collection[Label]) -> str | None:
    """Find what divides labels: `joy,anger` is two if each occurs alone; `Food, drink` is one."""
    cells = {str(answer).casefold() for answer in set(answers) if not isinstance(answer, tuple)}
    names = {str(label).casefold() for label in known}
    doubtful = None
    for separator in _USUAL_SEPARATORS:
        split = [_parts(cell, separator) for cell in cells - names]
        alone = names.union(*(parts for parts in split if len(set(parts)) == 1))
        lists = [parts for parts in split if len(set(parts)) > 1]
        if separator == "," and all(len(p) == 2 and p[1] == "5" for p in lists) and not known:
            continue  # half stars, with a decimal comma
        if any(alone.issuperset(parts) for parts in lists):
            advice = "--label-separator none keeps cells whole."
            logger.info("%s: %r separates a text's labels. %s", name, separator, advice)
            return separator
        if lists and len({part for parts in lists for part in parts}) <= len(lists):
            doubtful = separator
    if doubtful:
        advice = f"If they hold several, pass --label-separator '{doubtful}'."
        logger.warning("%s: cells with %r are read as one label. %s", name, doubtful, advice)
    return None


def separator_to_write(hints: ReadOptions) -> str:
    """Return the training file's separator, or else one that is in none of the labels."""
    if hints.label_separator and hints.label_separator != NO_SEPARATOR:
        return hints.label_separator
    used = "".join(map(str, hints.label_set))
    return next((each for each in _USUAL_SEPARATORS if each not in used), "\n")


def as_set(answer: Answer, separator: str | None) -> tuple[Label, ...]:
    if isinstance(answer, str) and separator:
        return tuple(_parts(answer, separator))
    return members(answer)


def _parts(cell: str, separator: str) -> list[str]:
    return list(filter(None, map(str.strip, cell.split(separator.strip() or separator))))


def usual_spellings(name: str, answers: Sequence[Answer]) -> dict[Label, Label]:
    """Map labels that differ only in how they were typed to their most frequent spelling."""
    usual: dict[str, Label] = {}
    merged: dict[Label, Label] = {}
    counts = Counter(label for each in answers for label in members(each))
    # Among codes, such as those of diagnoses or versions, 250, 250.0 and 250.00 all differ.
    has_codes = any(_DOTTED_CODE.fullmatch(str(label)) for label in counts)
    for label, _ in counts.most_common():
        is_code = has_codes and whole_number(str(label)) != str(label)
        merged[label] = usual.setdefault(str(label) if is_code else label_key(label), label)
        if merged[label] != label:
            logger.info("%s: merged the label %r into %r.", name, label, merged[label])
    return merged
