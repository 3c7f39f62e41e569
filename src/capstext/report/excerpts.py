"""A row's text as HTML of a bounded size, and its place in the data."""

import re
from collections.abc import Sequence
from itertools import groupby

from markupsafe import Markup

from capstext.data.corpus import Corpus
from capstext.data.units import Example
from capstext.scoring.explanation.display import full_colour_figure
from capstext.scoring.explanation.results import Explanation
from capstext.scoring.explanation.words import AnyWord, FieldWord
from capstext.text.fielded import FieldedText
from capstext.text.printable import printable

_TEXT_REACH, _SENTENCE_REACH = 40, 12  # words on each side of the one that matters most
_LONGEST_WORD, LONGEST_TEXT = 60, 400  # in characters
_LONGEST_WHOLE_TEXT = 2000
_FAINTEST = 0.05  # of the full colour
_MARK = Markup('<mark style="--strength:{:.2f}" data-figure="{:+.3f}">{}</mark>')
_CELL = Markup('<span class="cell"><bdi class="column">{}</bdi> <span dir="auto">{}</span></span>')
_CUT = re.compile(r'(^|"auto">)…|…($|</span>)')  # an ellipsis at either end of a text or a cell


def shortened(text: str, limit: int = _LONGEST_WORD) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def word_count(length: int, token: int | None, fields: int) -> int:
    """Count the most words in the shaded excerpt from an example of this length."""
    reach = _TEXT_REACH if token is None else _SENTENCE_REACH
    return min(length, fields * (2 * reach + 1))


def shaded(explanation: Explanation, figures: Sequence[float], unit: float = 1.0) -> Markup:
    """Shade the words by their figures, which for a number are judged against its `unit`.

    Each of a row's columns has an excerpt of its own, so that a long one hides no other.
    """
    full_colour = unit * full_colour_figure([each / unit for each in figures], explanation.method)
    pairs = zip(explanation.words, figures, strict=True)
    cells = []
    for column, group in groupby(pairs, lambda pair: column_of(pair[0])):
        words, own = zip(*group, strict=True)
        html = _shaded_words(words, own, explanation.token, full_colour)
        cells.append(html if column is None else _cell(column, html))
    return Markup(" ").join(cells)


def column_of(word: AnyWord) -> str | None:
    return word.field if isinstance(word, FieldWord) else None


def _shaded_words(
    words: Sequence[AnyWord], figures: Sequence[float], token: int | None, full_colour: float
) -> Markup:
    """Show those around a tagger's word, or else around the strongest."""
    if token is None:
        magnitudes = list(map(abs, figures))
        places = _around(magnitudes.index(max(magnitudes)), _TEXT_REACH, len(words))
    else:
        places = _around(token, _SENTENCE_REACH, len(words))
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
        return start(corpus, corpus.inputs[example])
    words = corpus.inputs[example]
    places = _around(token, _SENTENCE_REACH, len(words))
    parts = (_word(words[n], is_target=n == token) for n in places)
    return _with_ellipses(Markup(" ").join(parts), places, len(words))


def whole(corpus: Corpus, example: int, token: int | None, excerpt: Markup) -> str:
    """Give the text that an excerpt was cut from, as the cut may hide what it is about."""
    if token is not None or not _CUT.search(excerpt):  # a tagged word needs only its neighbours
        return ""
    return at_length(corpus, example)


def at_length(corpus: Corpus, example: int) -> Markup:
    return start(corpus, corpus.inputs[example], _LONGEST_WHOLE_TEXT)


def start(corpus: Corpus, row: Example, limit: int = LONGEST_TEXT) -> Markup:
    """Show the start of a text, or of each of a row's filled cells under its column's name."""

    def start_of(text: str) -> Markup:
        spaced = " ".join(text.split(maxsplit=limit))
        return Markup.escape(printable(shortened(spaced, limit)))

    if not isinstance(row, FieldedText):
        return start_of(str(row))
    columns = *corpus.read_options.text_columns, *corpus.read_options.feature_columns
    cells = zip(columns, row.cells, strict=True)
    return Markup(" ").join(_cell(column, start_of(cell)) for column, cell in cells if cell)


def _cell(column: str, html: Markup) -> Markup:
    return _CELL.format(printable(shortened(column)), html)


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
