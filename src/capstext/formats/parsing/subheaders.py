"""Find the rows under a header that are still not data, as surveys have."""

import re
from collections import Counter

_TYPED = re.compile(r"[-+]?\d[\d.,:/ T+Z-]*( ?[AP]M)?")  # A number, a date or a time.
_MARKS = re.compile(r'Response|Open-Ended Response|\{\s*["\']ImportId["\']:.*')
_NO_VALUE = re.compile(r"(?i)#.*|none|null|unknown|missing|pending|true|false|not? .*")
_MAX_ROWS = 3
_ROWS_COMPARED = 50


def is_typed(text: str) -> bool:
    return _TYPED.fullmatch(text) is not None


def qualtrics_header(rows: list[list[str]]) -> int | None:
    """Return the place of the names, two rows above the ImportId row that Qualtrics writes."""
    import_ids = (n for n, row in enumerate(rows) if sum('"ImportId"' in cell for cell in row) > 1)
    return next((place - 2 for place in import_ids if place >= 2), None)


def count_subheaders(header: list[str], below: list[list[str]]) -> int:
    """Count the rows at the top of `below` that describe the columns further."""
    # Header rows hold no number or date, so the data starts no later than the first that does.
    start = next(
        (n for n, row in enumerate(below[:_MAX_ROWS]) if any(map(is_typed, row))), _MAX_ROWS
    )
    data = below[start : start + _ROWS_COMPARED] or below[-1:]
    import_ids = [
        n for n, row in enumerate(below[:_MAX_ROWS], 1) if '"ImportId"' in "".join(row[-2:])
    ]
    count = import_ids[0] if import_ids else 0
    while count < min(_MAX_ROWS, len(below)) and _describes(header, below[count], data):
        count += 1
    return count


def _describes(header: list[str], row: list[str], data: list[list[str]]) -> bool:
    if any(map(is_typed, row)):
        return False
    marks = [cell for cell in row if _MARKS.fullmatch(cell)]
    if any(mark != "Response" for mark in marks):
        return True
    # These count the columns in which the row differs from the data.
    worded = 0  # It has words above numbers or dates.
    blank = 0  # It has nothing above them.
    lone = 0  # It has a value that a column of few values never has again.
    for place, cell in enumerate(row):
        values = Counter(cells[place] for cells in data if place < len(cells) and cells[place])
        if values.total() < min(2, len(data)) or row in data:
            continue
        if all(map(is_typed, values)):
            if not cell:
                blank += 1
            elif len(cell) > 3 and not _NO_VALUE.fullmatch(cell):
                worded += 1
        elif values[cell] > 1 and not marks:
            worded -= 1
        elif cell and cell not in values and len(values) * 3 <= values.total():
            lone += 1
            if cell.endswith("?"):  # A question, above its few answers.
                worded += 1
    # Over each choice of a question stands its wording, and the question only over the first.
    spans = any(cell and not name for name, cell in zip(header, row, strict=False))
    return worded >= 2 or (worded > 0 and lone > 0) or (blank >= 2 and bool(marks or spans))
