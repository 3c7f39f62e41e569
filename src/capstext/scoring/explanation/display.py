"""An explanation's words as shaded text. Blue speaks for the label, and orange against it."""

from collections.abc import Iterator, Sequence
from html import escape

from capstext.scoring.explanation.words import AnyWord, FieldWord
from capstext.text.printable import printable

_BLUE = 96, 165, 250
_ORANGE = 251, 146, 60
_FAINTEST = 0.05
_NOTABLE_FIGURE = 0.1


def full_colour_figure(figures: Sequence[float], method: str) -> float:
    """Return the figure that gets the full colour: the largest, unless even that is tiny.

    By routing, a long text's words share its score, and so each has less.
    """
    least = _NOTABLE_FIGURE
    if method == "routing":
        least = min(least, 1 / max(len(figures), 1))
    return max([least, *map(abs, figures)])


def shaded_parts(
    words: Sequence[AnyWord], field: str, method: str
) -> Iterator[tuple[str, AnyWord | None, str | None]]:
    """Give each word's text, the word and any colour, and the spaces and columns' names between."""
    full_colour = full_colour_figure([getattr(word, field) for word in words], method)
    end = column = None
    for word in words:
        if isinstance(word, FieldWord) and word.field != column:
            column = word.field
            yield f"{'' if end is None else '  '}[{printable(column)}]", None, None
            end = -1
        if end is not None and end != word.start:
            yield " ", None, None
        end = word.end
        strength = getattr(word, field) / full_colour
        shade = colour(strength) if abs(strength) >= _FAINTEST else None
        yield printable(word.text), word, shade


def colour(strength: float) -> str:
    """Blend a colour in hex, from full orange at -1, through white, to full blue at 1."""
    full = _BLUE if strength > 0 else _ORANGE
    return bytes(round(255 - abs(strength) * (255 - part)) for part in full).hex()


def shaded_html(words: Sequence[AnyWord], field: str, method: str, token: int | None) -> str:
    """Shade the words, and underline the one at `token`."""
    target = None if token is None else words[token]
    parts = []
    for text, word, shade in shaded_parts(words, field, method):
        html = escape(text)
        if word and word is target:
            html = f"<u><b>{html}</b></u>"
        if word and shade:
            style = f"background:#{shade};color:#000"
            html = f'<span style="{style}" title="{getattr(word, field):+.3f}">{html}</span>'
        parts.append(html)
    return "".join(parts)
