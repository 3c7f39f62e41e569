"""Keep a spreadsheet from running a text as a formula, and read such a guarded text again."""

import re

FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")

SIGNED_NUMBER = re.compile(r"[-+]([0-9]+([.,][0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")

# How exports keep a spreadsheet from dropping the zero of 07, or making a date of 1-2.
TEXT_FORMULA = re.compile(r'\s*="((?:[^"]|"")*+)"\s*')


def guarded(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would take for a formula."""
    if FORMULA.match(text) and not SIGNED_NUMBER.fullmatch(text):
        return "'" + text
    return text


def unguarded(cell: str) -> str:
    """Take away the apostrophe that a sheet in CSV has before what looks like a formula."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell


def shown_text(cell: str) -> str:
    """Read `="07"` as the `07` that a spreadsheet shows."""
    match = TEXT_FORMULA.fullmatch(cell)
    return match[1].replace('""', '"') if match else cell
