"""Hard-wrapped text is joined unasked, and other text keeps its lines."""

import textwrap
from itertools import count, islice

import pytest

from capstext.formats.raw_text import raw_inputs
from capstext.text.segmenter import Segmenter

PROSE = {
    "English": [
        "The ferry to the island left before anyone had finished loading the vans.",
        "Nobody on the quay could say when the next one would come, or from where.",
        "We waited under the awning of the ticket office until the rain had stopped.",
    ],
    "Hindi": [
        "नाव सुबह बहुत जल्दी घाट से निकल गई और किसी को इसकी खबर तक नहीं हुई।",
        "हम लोग बारिश रुकने तक टिकट घर की छत के नीचे खड़े होकर इंतज़ार करते रहे।",
    ],
    "Chinese": [
        "开往小岛的渡船在大家装完货物之前就已经离开了码头，谁也不知道下一班什么时候来。",
        "我们只好站在售票处的屋檐下面一直等到雨停，然后才慢慢地走回了镇上的旅馆。",
    ],
}


def sentences(lines):
    return raw_inputs([(None, lines)], "", Segmenter(), wrapped=None)


def texts(lines):
    return ["".join(each.text.split()) for each in sentences(lines)]


def squeezed(parts):
    return ["".join(part.split()) for part in parts]


@pytest.mark.parametrize(("language", "width"), [("English", 72), ("Hindi", 40), ("Chinese", 24)])
def test_wrapped_prose_is_joined_and_keeps_its_offsets(language, width):
    expected = PROSE[language] * 3
    text = textwrap.fill(("" if language == "Chinese" else " ").join(expected), width)
    assert texts(text.split("\n")) == squeezed(expected)
    for each in sentences(text.split("\n")):
        assert text[each.place.start :].startswith(each.text)
        assert [each.text[start:end] for start, end in each.offsets] == each.tokens


def test_headings_and_lists_in_wrapped_text_stay_apart():
    before, after = ["Chapter One", "The Ferry"], ["- Two vans", "- One bicycle"]
    lines = [*before, *textwrap.wrap(" ".join(PROSE["English"] * 3), 60), "", *after]
    assert texts(lines) == squeezed([*before, *PROSE["English"] * 3, *after])


@pytest.mark.parametrize(
    "lines",
    [
        PROSE["English"] * 5,
        [sentence.rstrip(".") for sentence in PROSE["English"]] * 5 + ["That is all."],
        [f"book a table for {number} people at the harbour inn" for number in range(30)],
        [f"Ferry number {number} runs aground off the island" for number in range(30)] + ["End."],
        ["play some jazz", "what is the weather like in Kelby today", "stop", "Is it late?"] * 9,
    ],
    ids=["sentences", "without stops", "queries", "headlines", "chat"],
)
def test_a_sentence_on_each_line_stays_so(lines):
    assert texts(lines) == squeezed(lines)


def test_an_endless_wrapped_paragraph_streams():
    lines, read = textwrap.wrap(" ".join(PROSE["English"] * 10), 60), count()
    endless = (lines[number % len(lines)] for number in read)
    first = [" ".join(each.text.split()) for each in islice(sentences(endless), 3)]
    assert first == PROSE["English"]
    assert next(read) < 20_000
