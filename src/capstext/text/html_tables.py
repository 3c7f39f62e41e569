"""Tables for a notebook, in which a user's text stays text."""

from collections.abc import Iterable, Sequence
from html import escape

from capstext.text.printable import printable

_SHOWN_ROWS = 30
_CELL_LENGTH = 200
_LISTED_ITEMS = 12


def html_text(text: str) -> str:
    return escape(printable(text))


def html_block(parts: Iterable[str]) -> str:
    """Join pieces of HTML. The classes keep MathJax 2 and 3 from reading $x$ as a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def html_paragraph(text: str) -> str:
    return f"<p>{html_text(text)}</p>"


def html_table(head: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Lay out the first rows, and count the rest."""
    titles = "".join(f'<th style="text-align:start">{html_text(title)}</th>' for title in head)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows[:_SHOWN_ROWS])
    table = f"<table><thead><tr>{titles}</tr></thead><tbody>{body}</tbody></table>"
    if len(rows) > _SHOWN_ROWS:
        table += html_paragraph(f"and {len(rows) - _SHOWN_ROWS:,} more")
    return table


def _cell(value: object) -> str:
    text = _shown(value)
    if len(text) > _CELL_LENGTH:
        text = f"{text[:_CELL_LENGTH]}..."
    return f'<td dir="auto" style="text-align:start">{html_text(text)}</td>'


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, dict):
        return " ".join(f"{key}={_shown(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        rest = ["..."] if len(value) > _LISTED_ITEMS else []
        return ", ".join([*map(_shown, value[:_LISTED_ITEMS]), *rest])
    return "" if value is None else str(value)
