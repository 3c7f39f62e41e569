"""Cells of a joint tag that are blank because nobody has annotated them yet.

In XPOS and FEATS, `_` is also a value. There it is unfilled only if the column is blank throughout
a sentence, in which annotated words of those kinds would hardly all have been blank.
"""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capstext.data.columns import BLANK, closed_columns, with_open_columns_apart
from capstext.data.corpus import Corpus
from capstext.data.labels import Answer, Label
from capstext.data.units import end_to_end

logger = logging.getLogger(__name__)

_UNLIKELY = 1e-3  # a sentence with less chance than this of being all blank is surely unfilled
_MIN_UNFILLED_SHARE = 0.01  # of the sentences; with fewer, the column counts as annotated

_Values = tuple[str, ...]  # a tag's, one for each column; empty for a word without a tag
Unfilled = tuple[int, ...]  # the places of a word's unfilled columns


class _PartialTag(NamedTuple):
    tag: Answer | None
    unfilled: Unfilled


def as_learned(corpus: Corpus) -> Corpus:
    """Return new training data with its open columns apart, and its unfilled cells marked."""
    names = closed_columns(corpus.read_options.tag_columns)
    return with_unfilled_cells(with_open_columns_apart(corpus), names, {})


def with_unfilled_cells(corpus: Corpus, names: Sequence[str], known: Mapping[Label, int]) -> Corpus:
    """Fill in `Corpus.unfilled`, given the tags' columns and the counts of a model's own tags.

    A tag with unfilled cells becomes the commonest whole one that agrees with it, if there is any.
    """
    if corpus.unfilled or len(names) < 2:
        return corpus
    sentences = [[_values(tag, len(names)) for tag in tags] for tags in corpus.tag_lists]
    whole_counts = Counter({_values(tag, len(names)): count for tag, count in known.items()})
    del whole_counts[()]
    unfilled = _unfilled_cells(sentences, names, whole_counts)
    word_places = end_to_end(unfilled)
    if not any(word_places):
        return corpus

    partial_tags: dict[int, _PartialTag] = {}  # by row
    for row, (values, places) in enumerate(zip(end_to_end(sentences), word_places, strict=True)):
        if places:
            partial_tags[row] = _PartialTag(" ".join(values), places)
        elif values:
            whole_counts[values] += 1
    whole_tags = [" ".join(values) for values, _ in whole_counts.most_common()]
    guesses = _first_agreeing(list(set(partial_tags.values())), whole_tags)
    tags = corpus.row_answers()
    for row, partial in partial_tags.items():
        tags[row] = guesses.get(partial, tags[row])
    return replace(corpus.with_row_answers(tags), unfilled=unfilled)


def _first_agreeing(partial_tags: list[_PartialTag], tags: list[str]) -> dict[_PartialTag, str]:
    rows = zip(partial_tags, _agreeing(partial_tags, tags), strict=True)
    return {partial: tags[agrees.argmax()] for partial, agrees in rows if agrees.any()}


def _agreeing(partial_tags: Sequence[_PartialTag], tags: Sequence[Label]) -> NDArray[np.bool_]:
    """Mark the tags that have each partial one's filled cells, [partial tags, tags]."""
    table = np.zeros((len(partial_tags), len(tags)), bool)
    # For each set of unfilled columns, the tags' numbers by their values in the other columns.
    numbers: dict[Unfilled, dict[_Values, list[int]]] = {}
    for row, (tag, places) in zip(table, partial_tags, strict=True):
        if places not in numbers:
            numbers[places] = defaultdict(list)
            for number, other in enumerate(tags):
                numbers[places][_filled(other, places)].append(number)
        row[numbers[places][_filled(tag, places)]] = True
    return table


def choices_of(corpus: Corpus, tags: Sequence[Label]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Say which of `tags` each partly annotated word may have.

    Return the number of each word's partial tag, or -1 if its tag is whole, [words], and the tags
    that agree with each partial one, [partial tags, tags].
    """
    numbers: dict[_PartialTag, int] = {}
    of_words = []
    for tag, places in zip(corpus.row_answers(), end_to_end(corpus.unfilled), strict=True):
        if places:
            of_words.append(numbers.setdefault(_PartialTag(tag, places), len(numbers)))
        else:
            of_words.append(-1)
    return np.array(of_words, np.intp), _agreeing(list(numbers), tags)


def _values(tag: Label | None, columns: int) -> _Values:
    values = tuple(str(tag).split(" "))
    return values if len(values) == columns else ()


def _filled(tag: Answer | None, places: Unfilled) -> _Values:
    return tuple(value for place, value in enumerate(str(tag).split(" ")) if place not in places)


def _unfilled_cells(
    sentences: list[list[_Values]], names: Sequence[str], known: Counter[_Values]
) -> list[list[Unfilled]]:
    """List the unfilled columns of each word of each sentence."""
    unfilled: list[list[Unfilled]] = [[()] * len(words) for words in sentences]
    for place, name in enumerate(names):
        suspects: Iterable[int]
        if name.casefold() == "upos":  # every word has one, so a blank is never a value
            suspects = range(len(sentences))
        elif name.casefold() in ("xpos", "feats"):
            suspects = _unfilled_sentences(sentences, place, known)
        else:
            continue
        count = 0
        for sentence in suspects:
            for word, values in enumerate(sentences[sentence]):
                if values and values[place] == BLANK:
                    unfilled[sentence][word] += (place,)
                    count += 1
        if count:
            logger.info("Left out %s for %d words, where it is not annotated.", name, count)
    return unfilled


def _unfilled_sentences(
    sentences: list[list[_Values]], place: int, known: Counter[_Values]
) -> list[int]:
    """Find the sentences whose column is all blank, where that is hardly by chance."""
    all_blank: dict[int, list[_Values]] = {}  # by the sentence's number
    annotated: Counter[_Values] = Counter()
    for number, words in enumerate(sentences):
        tagged = [values for values in words if values]
        if all(values[place] == BLANK for values in tagged):
            all_blank[number] = tagged
        else:
            annotated.update(tagged)
    annotated += known
    if not annotated:
        return []
    chance_of_blank = _blank_chances(annotated, place)
    chances = {
        number: math.prod(map(chance_of_blank, tagged)) for number, tagged in all_blank.items()
    }
    share = sum(chance < _UNLIKELY for chance in chances.values()) / len(sentences)
    if share < _MIN_UNFILLED_SHARE:
        return []
    # The more sentences are surely unfilled, the less it takes to believe that of a short one.
    odds = max(_UNLIKELY, share / (1 + _UNLIKELY - share))
    return [number for number, chance in chances.items() if chance < odds]


def _blank_chances(annotated: Counter[_Values], place: int) -> Callable[[_Values], float]:
    """Learn how often an annotated word is blank in a column, by its value in the first column."""

    def word_class(values: _Values) -> str | None:
        return values[0] if place > 0 else None

    totals: Counter[str | None] = Counter()
    blanks: Counter[str | None] = Counter()
    for values, count in annotated.items():
        totals[word_class(values)] += count
        if values[place] == BLANK:
            blanks[word_class(values)] += count
    overall = blanks.total() / totals.total()

    def chance(values: _Values) -> float:
        # One more word, blank at the overall rate, smooths the rates of rare classes.
        return (blanks[word_class(values)] + overall) / (totals[word_class(values)] + 1)

    return chance
