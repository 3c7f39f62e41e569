"""Keep a file's own spans from showing a model where to divide the words that it is scored on."""

from dataclasses import replace

from capstext.data.corpus import Corpus
from capstext.data.labels import Label
from capstext.text.marked_words import MarkedText, rule_words
from capstext.text.offsets import RawSentence, Segment, WordSplitter
from capstext.text.spans import spans_of

_OUT_OF_REACH = " (in an undivided word)"


def with_unreachable_marked(corpus: Corpus, split: WordSplitter) -> Corpus:
    """Give a label that no model has to each span that ends where this one divides no word.

    The file's words were divided at its spans. From raw text such a span could never be found.
    """
    marked = {
        number: written
        for number, written in enumerate(corpus.written)
        if written and not written.is_sentence
    }
    if not marked:
        return corpus
    answers = list(corpus.answers)
    segments = split([written.text for written in marked.values()])
    for (number, written), segment in zip(marked.items(), segments, strict=True):
        answers[number] = _marked(answers[number], written, segment)
    return replace(corpus, answers=answers)


def _marked(tags: list[Label], written: RawSentence, segment: Segment) -> list[Label]:
    offsets = written.offsets
    spans = {
        (offsets[span.start][0], offsets[span.end - 1][1]): span
        for span in spans_of(list(map(str, tags)))
    }
    inner = MarkedText(written.text, rule_words(written.text), list(spans)).inner_edges()
    missed = {edge for edges in inner.values() for edge in edges}
    missed -= {edge for bounds in segment.offsets for edge in bounds}
    tags = list(tags)
    for bounds, span in spans.items():
        if not missed.isdisjoint(bounds):
            for place in range(span.start, span.end):
                tags[place] = f"{tags[place]}{_OUT_OF_REACH}"
    return tags
