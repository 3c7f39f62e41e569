"""Cells of a joint tag that are blank because nobody has annotated them yet.

In XPOS and FEATS, `_` is also a value. There it is unfilled only if the column is blank throughout
a sentence, in which annotated words of those kinds would hardly all have been blank.
"""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capstext.data.columns import BLANK, closed_columns, with_open_columns_apart
from capstext.data.corpus import Corpus
from capstext.data.labels import Label

logger = logging.getLogger(__name__)

_UNLIKELY, _LEAST_SHARE = 1e-3, 0.01

_Values = tuple[str, ...]  # a tag's, one for each column
Unfilled = tuple[int, ...]  # the places of a word's unfilled columns


def as_learned(corpus: Corpus) -> Corpus:
    """Return new training data with its open columns apart, and its unfilled cells marked."""
    names = closed_columns(corpus.layout.tag_columns)
    return with_unfilled_marked(with_open_columns_apart(corpus), names, {})


def with_unfilled_marked(
    corpus: Corpus, names: Sequence[str], known: Mapping[Label, int]
) -> Corpus:
    """Fill in `Corpus.unfilled`, given the tags' columns and the counts of a model's own tags.

    A tag with unfilled cells becomes the commonest whole one that agrees with it, if there is any.
    """
    if corpus.unfilled or len(names) < 2:
        return corpus
    sentences = [[_values(tag, len(names)) for tag in tags] for tags in corpus.answers]
    whole = Counter({own: n for tag, n in known.items() if (own := _values(tag, len(names)))})
    unfilled: list[list[Unfilled]] = [[()] * len(words) for words in sentences]
    for place, name in enumerate(names):
        if words := _unfilled_words(sentences, place, name.casefold(), whole):
            logger.info("Left out %s for %d words, where it is not annotated.", name, len(words))
        for sentence, word in words:
            unfilled[sentence][word] += (place,)
    pairs = list(zip(corpus.unit.flat(sentences), corpus.unit.flat(unfilled), strict=True))
    if not (partial := list({pair for pair in pairs if pair[1]})):
        return corpus
    whole.update(values for values, places in pairs if values and not places)
    tags = [" ".join(values) for values, _ in whole.most_common()]
    fits = _agreeing([(" ".join(values), places) for values, places in partial], tags)
    found = {pair: tags[own.argmax()] for pair, own in zip(partial, fits, strict=True) if own.any()}
    rows = [found.get(pair, tag) for pair, tag in zip(pairs, corpus.row_answers(), strict=True)]
    return replace(
        corpus, answers=corpus.unit.grouped(rows, corpus.row_counts()), unfilled=unfilled
    )


def _agreeing(partial: Sequence[tuple[Any, Unfilled]], tags: Sequence[Label]) -> NDArray[np.bool_]:
    """Mark the tags that have each partial one's filled cells, [partial, tags]."""
    table = np.zeros((len(partial), len(tags)), bool)
    numbers: dict[Unfilled, dict[_Values, list[int]]] = {}
    for row, (tag, places) in zip(table, partial, strict=True):
        if places not in numbers:
            numbers[places] = defaultdict(list)
            for number, other in enumerate(tags):
                numbers[places][_filled(other, places)].append(number)
        row[numbers[places][_filled(tag, places)]] = True
    return table


def choices_of(corpus: Corpus, tags: Sequence[Label]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Number each word's kind, or -1 if it is whole, and mark each kind's tags, [kinds, tags]."""
    kinds: dict[tuple[Any, Unfilled], int] = {}
    pairs = zip(corpus.row_answers(), corpus.unit.flat(corpus.unfilled), strict=True)
    numbers = [kinds.setdefault(pair, len(kinds)) if pair[1] else -1 for pair in pairs]
    return np.array(numbers, np.intp), _agreeing(list(kinds), tags)


def _values(tag: Label | None, columns: int) -> _Values:
    return values if len(values := tuple(str(tag).split(" "))) == columns else ()


def _filled(tag: Label, places: Unfilled) -> _Values:
    return tuple(value for place, value in enumerate(str(tag).split(" ")) if place not in places)


def _unfilled_words(
    sentences: list[list[_Values]], place: int, name: str, known: Counter[_Values]
) -> list[tuple[int, int]]:
    """List the sentence and the word of each unfilled cell in a column."""
    chosen: Iterable[int] = range(len(sentences)) if name == "upos" else ()
    if name in ("xpos", "feats"):
        chosen = _unfilled_sentences(sentences, place, known)
    cells = ((n, k, values) for n in chosen for k, values in enumerate(sentences[n]))
    return [(n, k) for n, k, values in cells if values and values[place] == BLANK]


def _unfilled_sentences(
    sentences: list[list[_Values]], place: int, known: Counter[_Values]
) -> list[int]:
    tagged = [list(filter(None, words)) for words in sentences]
    is_blank = [all(values[place] == BLANK for values in words) for words in tagged]
    counts = known + Counter(
        v for own, b in zip(tagged, is_blank, strict=True) if not b for v in own
    )
    if not counts:
        return []
    kind, totals, blanks = slice(min(place, 1)), Counter[_Values](), Counter[_Values]()
    for values, count in counts.items():
        totals[values[kind]] += count
        blanks[values[kind]] += count * (values[place] == BLANK)
    usual = blanks.total() / totals.total()
    chances = {
        n: math.prod((blanks[v[kind]] + usual) / (totals[v[kind]] + 1) for v in tagged[n])
        for n in np.flatnonzero(is_blank).tolist()
    }
    # The more sentences are surely unfilled, the less it takes to believe that of a short one.
    share = sum(chance < _UNLIKELY for chance in chances.values()) / len(sentences)
    odds = max(_UNLIKELY, share / (1 + _UNLIKELY - share))
    return [n for n, chance in chances.items() if share >= _LEAST_SHARE and chance < odds]
