"""A treebank's sentences as raw text, with the true bounds of their tokens."""

from collections.abc import Container, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from capstext.data.corpus import Corpus
from capstext.text.offsets import Bounds, RawSentence
from capstext.text.segmenter import Visible
from capstext.text.words import invisible_places, is_unspaced
from capstext.training.components.segmenter.expansions import Token


class Sentence(NamedTuple):
    raw: RawSentence
    words: list[str]
    tags: list[str]  # of the first column


def first_sentences(corpus: Corpus, max_characters: float) -> list[Sentence]:
    """List the sentences that have raw text, until they hold so many characters."""
    sentences = []
    size = 0
    for raw, words, tags in zip(
        corpus.raw_sentences, corpus.sentences, corpus.tag_lists, strict=False
    ):
        if raw and raw.is_sentence and size < max_characters:
            size += len(raw.text)
            sentences.append(Sentence(raw, words, [str(tag).partition(" ")[0] for tag in tags]))
    return sentences


class GoldText:
    """Sentences joined as one text. `starts`, `ends`, `words` and `tags` are those of [tokens]."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.words: list[list[str]] = []
        self._word_tags: list[list[str]] = []
        parts = []
        size = 0
        bounds: list[Bounds] = []
        tags = []
        sentence_ends = []
        for number, sentence in enumerate(sentences):
            gap = _gap(sentences[number - 1].raw, sentence.raw, number) if number else ""
            parts += [gap, sentence.raw.text]
            size += len(gap)
            rows = zip(sentence.raw.offsets, sentence.words, sentence.tags, strict=True)
            # The words of a multiword token all have its offsets.
            for (start, end), group in groupby(rows, lambda row: row[0]):
                _, token_words, token_tags = zip(*group, strict=True)
                bounds.append((size + start, size + end))
                self.words.append(list(token_words))
                self._word_tags.append(list(token_tags))
                tags.append(token_tags[0])
            size += len(sentence.raw.text)
            sentence_ends.append(bounds[-1][1])

        joined = "".join(parts)
        visible = Visible(joined, invisible_places(joined))
        self.text = visible.text
        self.sentence_ends = visible.offsets(np.array(sentence_ends))
        self.starts, self.ends = visible.offsets(np.array(bounds).T)
        _, tag_numbers = np.unique(tags, return_inverse=True)
        self.tags = tag_numbers + 1

    def tokens(self, cuts: Container[int]) -> Iterator[Token]:
        """List the tokens, joining those that no gap between atoms divides."""
        first = 0
        sentence_ends = set(self.sentence_ends.tolist())
        for last, end in enumerate(self.ends.tolist()):
            if end not in cuts:
                continue
            text = self.text[self.starts[first] : end]
            joined = self.words[first : last + 1]
            words = [word for token_words in joined for word in token_words]
            is_multiword = len(words) > len(joined) or "".join(words) != text
            tags = [tag for token_tags in self._word_tags[first : last + 1] for tag in token_tags]
            is_first = not first or self.ends[first - 1] in sentence_ends
            yield Token(text, words, tags, is_multiword, is_first)
            first = last + 1


def _gap(before: RawSentence, after: RawSentence, number: int) -> str:
    """Choose what divides two sentences. Where a script has no spaces, text comes both ways."""
    if after.starts_paragraph:
        return "\n"
    is_unspaced_script = (
        is_unspaced(after.text[0]) and not before.text[-1].isalnum() and not before.text.isascii()
    )
    may_lack_space = not before.has_space_after or is_unspaced_script
    return "" if may_lack_space and number % 2 == 1 else " "
