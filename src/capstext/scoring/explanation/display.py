"""An explanation as shaded text. Blue speaks for the label, and orange against it."""

from collections.abc import Iterator
from html import escape

from capstext.scoring.explanation.results import Explanation, Word
from capstext.text.printable import printable

_FOR, _AGAINST = (96, 165, 250), (251, 146, 60)
_FAINTEST = 0.05


def shaded_parts(
    explanation: Explanation, field: str
) -> Iterator[tuple[str, Word | None, str | None]]:
    """Shade the words, with spaces between them. The largest `field` gets the full colour."""
    words = explanation.words
    largest = max((abs(getattr(word, field)) for word in words), default=0) or 1
    end = None
    for word in words:
        if end is not None and end != word.start:
            yield " ", None, None
        end, strength = word.end, getattr(word, field) / largest
        yield printable(word.text), word, colour(strength) if abs(strength) >= _FAINTEST else None


def colour(strength: float) -> str:
    """Blend a colour in hex, from full orange at -1, through white, to full blue at 1."""
    full = _FOR if strength > 0 else _AGAINST
    return bytes(round(255 - abs(strength) * (255 - part)) for part in full).hex()


def shaded_html(explanation: Explanation, field: str) -> str:
    target = None if explanation.token is None else explanation.words[explanation.token]
    parts = []
    for text, word, shade in shaded_parts(explanation, field):
        html = f"<u><b>{escape(text)}</b></u>" if word and word is target else escape(text)
        if word and shade:
            style = f"background:#{shade};color:#000"
            html = f'<span style="{style}" title="{getattr(word, field):+.3f}">{html}</span>'
        parts.append(html)
    return "".join(parts)


def notebook_html(explanation: Explanation) -> str:
    label, against = (escape(printable(str(x))) for x in (explanation.label, explanation.against))
    rows = (
        (f"<b><bdi>{label}</bdi></b> ({explanation.confidence:.0%})", "contribution"),
        (f"rather than <bdi>{against}</bdi>", "contrast"),
    )
    lines = "".join(
        f'<div>{title}</div><div dir="auto">{shaded_html(explanation, field)}</div>'
        for title, field in rows
    )
    # The classes keep MathJax 2 and 3 from reading $x$ as a formula.
    style = "display:grid;grid-template-columns:max-content auto;gap:.3em 1em;margin:.5em 0"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{lines}</div>'


class Explanations(list[Explanation]):
    """A list that a notebook shows as shaded text."""

    _MAX_SHOWN = 50

    def _repr_html_(self) -> str:
        rest = len(self) - self._MAX_SHOWN
        shown = "".join(map(notebook_html, self[: self._MAX_SHOWN]))
        return shown + (f"<p>and {rest:,} more</p>" if rest > 0 else "")
