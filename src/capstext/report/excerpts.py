"""A row's text as HTML of a bounded size, and its place in the data."""

from collections.abc import Sequence

from markupsafe import Markup

from capstext.data.corpus import Corpus
from capstext.scoring.explanation.display import full_colour_figure
from capstext.scoring.explanation.results import Explanation
from capstext.text.printable import printable

_TEXT_REACH, _SENTENCE_REACH = 40, 12  # words on each side of the one that matters most
_LONGEST_WORD, LONGEST_TEXT = 60, 400  # in characters
_LONGEST_WHOLE_TEXT = 2000
_FAINTEST = 0.05  # of the full colour
_MARK = Markup('<mark style="--strength:{:.2f}" data-figure="{:+.3f}">{}</mark>')


def shortened(text: str, limit: int = _LONGEST_WORD) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def word_count(length: int, token: int | None) -> int:
    """Count the words of the shaded excerpt from an example of this length."""
    reach = _TEXT_REACH if token is None else _SENTENCE_REACH
    return min(length, 2 * reach + 1)


def shaded(explanation: Explanation, figures: Sequence[float]) -> Markup:
    """Shade the words by their figures, around a tagger's word or else the strongest."""
    words, token = explanation.words, explanation.token
    magnitudes = list(map(abs, figures))
    largest = max(magnitudes, default=0)
    if token is None:
        places = _around(magnitudes.index(largest) if words else 0, _TEXT_REACH, len(words))
    else:
        places = _around(token, _SENTENCE_REACH, len(words))
    full_colour = full_colour_figure(figures, explanation.method)
    parts: list[str] = []
    for n in places:
        if n > places.start and words[n - 1].end < words[n].start:
            parts.append(" ")
        html = _word(words[n].text, is_target=n == token)
        strength = figures[n] / full_colour
        if abs(strength) >= _FAINTEST:
            html = _MARK.format(strength, figures[n], html)
        parts.append(html)
    return _with_ellipses(Markup().join(parts), places, len(words))


def place(corpus: Corpus, example: int, token: int | None) -> str:
    """Say where a text, or a sentence's word, stands in the user's data."""
    file, number = corpus.where(example, token)
    return f"{corpus.place_name} {number}" + (f" of {file}" if file else "")


def plain(corpus: Corpus, example: int, token: int | None) -> Markup:
    """Show the start of a text, or the words around a tagger's word, without shading."""
    if token is None:
        start = " ".join(str(corpus.inputs[example]).split(maxsplit=LONGEST_TEXT))
        return Markup.escape(printable(shortened(start, LONGEST_TEXT)))
    words = corpus.inputs[example]
    places = _around(token, _SENTENCE_REACH, len(words))
    parts = (_word(words[n], is_target=n == token) for n in places)
    return _with_ellipses(Markup(" ").join(parts), places, len(words))


def whole(corpus: Corpus, example: int, token: int | None, excerpt: Markup) -> str:
    """Give the text that an excerpt was cut from, as the cut may hide what it is about."""
    is_cut = excerpt.startswith("…") or excerpt.endswith("…")
    if token is not None or not is_cut:  # a tagged word needs only its neighbours
        return ""
    text = shortened(str(corpus.inputs[example]).strip(), _LONGEST_WHOLE_TEXT)
    return " ".join(text.split())


def _word(text: str, *, is_target: bool) -> Markup:
    html = Markup.escape(printable(shortened(text)))
    return Markup('<b class="target">{}</b>').format(html) if is_target else html


def _around(centre: int, reach: int, count: int) -> range:
    """Return the places within `reach` of the centre, moved inwards at either end of the text."""
    first = max(min(centre - reach, count - 2 * reach - 1), 0)
    return range(first, min(first + 2 * reach + 1, count))


def _with_ellipses(html: Markup, places: range, count: int) -> Markup:
    if places.start > 0:
        html = Markup("… ") + html
    if places.stop < count:
        html += " …"
    return html
