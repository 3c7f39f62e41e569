"""A row's text as HTML of a bounded size."""

from dataclasses import replace

from markupsafe import Markup

from capstext.inference.explanation.display import shaded_html
from capstext.inference.explanation.results import Explanation
from capstext.report.subject import Subject
from capstext.text.printable import printable

_TEXT_REACH, _SENTENCE_REACH = 40, 12  # words on each side of the one that matters most
_LONGEST_WORD, _LONGEST_TEXT = 60, 500


def shortened(text: str, most: int = _LONGEST_WORD) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def shaded(explanation: Explanation) -> Markup:
    words, token = explanation.words, explanation.token
    if token is None:
        strongest = max(range(len(words)), key=lambda n: abs(words[n].contrast), default=0)
        places = _around(strongest, _TEXT_REACH, len(words))
    else:
        places = _around(token, _SENTENCE_REACH, len(words))
    part = replace(
        explanation,
        words=[words[n]._replace(text=shortened(words[n].text)) for n in places],
        token=None if token is None else token - places.start,
    )
    return _with_ellipses(Markup(shaded_html(part, "contrast")), places, len(words))


def plain(subject: Subject, row: int) -> Markup:
    words, token = subject.corpus.inputs[subject.examples[row]], subject.tokens[row]
    if token is None:
        start = " ".join(words.split(maxsplit=_LONGEST_TEXT))
        return Markup.escape(printable(shortened(start, _LONGEST_TEXT)))
    places = _around(token, _SENTENCE_REACH, len(words))
    parts = (
        Markup("<u><b>{}</b></u>" if n == token else "{}").format(printable(shortened(words[n])))
        for n in places
    )
    return _with_ellipses(Markup(" ").join(parts), places, len(words))


def _around(centre: int, reach: int, count: int) -> range:
    first = max(min(centre - reach, count - 2 * reach - 1), 0)
    return range(first, min(first + 2 * reach + 1, count))


def _with_ellipses(html: Markup, places: range, count: int) -> Markup:
    return Markup("… " * (places.start > 0)) + html + " …" * (places.stop < count)
