"""Keep a file's own spans from showing a model where to divide the words that it is scored on."""

from dataclasses import replace

from capstext.data.corpus import Corpus
from capstext.data.labels import Label
from capstext.text.marked_words import MarkedText, rule_words
from capstext.text.offsets import RawSentence, Segment, WordSplitter
from capstext.text.spans import spans_of

_OUT_OF_REACH = " (in an undivided word)"


def with_unreachable_relabelled(corpus: Corpus, split: WordSplitter) -> Corpus:
    """Give a label that no model has to each span that ends where this one divides no word.

    The file's words were divided at its spans. From raw text such a span could never be found.
    """
    texts = {
        number: raw
        for number, raw in enumerate(corpus.raw_sentences)
        if raw and not raw.is_sentence
    }
    if not texts:
        return corpus
    answers = list(corpus.tag_lists)
    segments = split([raw.text for raw in texts.values()])
    for (number, raw), segment in zip(texts.items(), segments, strict=True):
        answers[number] = _relabelled(answers[number], raw, segment)
    return replace(corpus, answers=answers)


def _relabelled(tags: list[Label | None], raw: RawSentence, segment: Segment) -> list[Label | None]:
    spans = {  # by their offsets in the text
        (raw.offsets[span.start][0], raw.offsets[span.end - 1][1]): span
        for span in spans_of(list(map(str, tags)))
    }
    # The spans' edges that fall inside a word, and at which the model does not cut it.
    inner = MarkedText(raw.text, rule_words(raw.text), list(spans)).inner_edges()
    missed = {edge for edges in inner.values() for edge in edges}
    missed -= {edge for bounds in segment.offsets for edge in bounds}
    tags = list(tags)
    for bounds, span in spans.items():
        if not missed.isdisjoint(bounds):
            for place in range(span.start, span.end):
                tags[place] = f"{tags[place]}{_OUT_OF_REACH}"
    return tags
