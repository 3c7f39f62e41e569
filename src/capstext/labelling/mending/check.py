"""Read a mended copy back, and check that exactly the corrected answers differ."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path

from capstext.data.columns import with_open_columns_apart
from capstext.data.corpus import Corpus
from capstext.data.labels import ExampleAnswer, label_key
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.cells.formulas import unguarded
from capstext.formats.labelled import read_corpus
from capstext.labelling.mending.changes import CannotMend, spelled
from capstext.text.spans import spans_of

# A text and its labels, or words and their tags.
LabelledExample = tuple[str | list[str], ExampleAnswer]


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back the readers' notices, which the user had when the data was first read."""
    logger = logging.getLogger("capstext")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def check_copy(paths: Sequence[Path], wanted: Corpus, options: ReadOptions) -> None:
    """`wanted` is the corpus with its corrections made."""
    pairs = zip(wanted.inputs, wanted.answers, strict=True)
    expected = [(text, answer) for text, answer in pairs if _is_labelled(answer)]
    cause = "the copy would not read back as the same texts with the corrected labels"
    # With few rows, a correction can change what the reader guesses, such as the separator.
    for hints in (None, wanted.read_options):
        try:
            copy = with_open_columns_apart(read_corpus(list(paths), options=options, hints=hints))
        except CapstextError:
            continue
        found = list(zip(copy.inputs, copy.answers, strict=True))
        if _are_alike(expected, found) or _are_alike(_in_order(expected), _in_order(found)):
            return
    raise CannotMend(cause)


def _is_labelled(answer: object) -> bool:
    if isinstance(answer, list):
        return any(tag is not None for tag in answer)
    return answer is not None


def _in_order(examples: list[LabelledExample]) -> list[LabelledExample]:
    """Sort examples, since those that are grouped by label move when it changes."""
    return sorted(examples, key=lambda each: (str(each[0]), sorted(_keys(each[1]))))


def _are_alike(expected: list[LabelledExample], found: list[LabelledExample]) -> bool:
    if len(expected) != len(found):
        return False
    return all(a == b or _agree(a, b) for a, b in zip(expected, found, strict=True))


def _agree(expected: LabelledExample, found: LabelledExample) -> bool:
    (text, answer), (other_text, other_answer) = expected, found
    if isinstance(text, str) or isinstance(other_text, str):
        is_same_text = str(text) in (other_text, unguarded(str(other_text)))
        return is_same_text and set(_keys(answer)) == set(_keys(other_answer))
    other_text = [unguarded(word) for word in other_text] if text != other_text else text
    if text == other_text:
        return _keys(answer) == _keys(other_answer)
    # Words are divided where a span cuts them, so other spans may give other words.
    is_same_text = "".join(text) == "".join(other_text)
    return is_same_text and _entities(text, answer) == _entities(other_text, other_answer)


def _keys(answer: ExampleAnswer) -> list[str]:
    labels = answer if isinstance(answer, list) else spelled(answer)
    return [label_key(unguarded(str(label))) for label in labels]


def _entities(words: list[str], tags: ExampleAnswer) -> list[tuple[str, int, int]]:
    assert isinstance(tags, list)
    edges = [0, *accumulate(map(len, words))]
    return [(x.label, edges[x.start], edges[x.end]) for x in spans_of(list(map(str, tags)))]
