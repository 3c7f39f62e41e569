"""Choose the method, and put its figures beside the user's own words."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from capstext.inference.explanation.occlusion import Occlusion
from capstext.inference.explanation.results import Explanation, Method, make_words
from capstext.inference.explanation.routing import RoutingTerms
from capstext.inference.explanation.terms import Terms
from capstext.inference.inputs import blocks
from capstext.inference.recall import label_number
from capstext.inference.scorer import Scorer
from capstext.storage.bundle import Bundle
from capstext.text.bags import Integers, starts_of
from capstext.text.offsets import WordOffsets, token_starts


class Explainer:
    def __init__(self, bundle: Bundle, scorer: Scorer, threads: int) -> None:
        self._labels, self._scorer = bundle.manifest.labels, scorer
        self._offsets = WordOffsets(scorer.featuriser.unclipped_words)
        self._occlusion = Occlusion(bundle.manifest, scorer)
        self._routing = RoutingTerms(bundle, scorer, threads) if bundle.terms_graph else None
        self.method: Method = "routing" if self._routing else "occlusion"

    def of_texts(self, texts: Sequence[str], against: object = None) -> Iterator[Explanation]:
        rival, find_terms = self._number_of(against), self._routing or self._occlusion.of_texts
        for block in blocks(texts, len):
            numbered, tables = self._scorer.look_up(map(str.split, block))
            terms, owners = find_terms(numbered, tables, rival), numbered.owners()
            starts, ends = self._offsets.find(" ".join(block))
            if not (is_whole := ends > starts).all():  # pieces of one character are merged
                merged = np.add.reduceat(terms.words, is_whole.nonzero()[0])
                terms, owners = terms._replace(words=merged), owners[is_whole]
                starts, ends = starts[is_whole], ends[is_whole]
            yield from self._results(block, terms, owners, starts, ends, [None] * len(block))

    def of_sentences(
        self,
        texts: Sequence[str],
        sentences: Sequence[Sequence[str]],
        tokens: Sequence[int] | None,
        against: object = None,
    ) -> Iterator[Explanation]:
        """`sentences` are the texts' words, and `tokens` a place in each."""
        rival = self._number_of(against)
        for rows in blocks(range(len(texts)), lambda row: len(texts[row])):
            numbered, tables = self._scorer.look_up(sentences[row] for row in rows)
            wanted = None if tokens is None else [tokens[row] for row in rows]
            terms, chosen = self._occlusion.of_words(numbered, tables, wanted, rival)
            block, words = [texts[row] for row in rows], [w for r in rows for w in sentences[r]]
            starts = [start for r in rows for start in token_starts(texts[r], sentences[r])]
            owners = numbered.owners()
            firsts = np.array(starts, np.intp) + _text_starts(block)[owners]
            ends = firsts + np.fromiter(map(len, words), np.intp)
            places = [int(chosen[n]) if sentences[row] else None for n, row in enumerate(rows)]
            yield from self._results(block, terms, owners, firsts, ends, places)

    def _results(
        self,
        texts: list[str],
        terms: Terms,
        owners: Integers,
        starts: Integers,
        ends: Integers,
        tokens: Sequence[int | None],
    ) -> Iterator[Explanation]:
        """`starts` and `ends` count from the start of the texts joined by spaces."""
        joined, shift = " ".join(texts), _text_starts(texts)[owners]
        words = make_words(
            [joined[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)],
            (starts - shift).tolist(),
            (ends - shift).tolist(),
            terms.words[:, 0].tolist(),
            (terms.words[:, 0] - terms.words[:, 1]).tolist(),
        )
        bounds = [0, *accumulate(np.bincount(owners, minlength=len(texts)).tolist())]
        labels, scores = terms.labels.tolist(), terms.scores.tolist()
        biases = None if terms.biases is None else terms.biases.tolist()
        for row, confidence in enumerate(terms.confidences.tolist()):
            yield Explanation(
                method=self.method,
                label=self._labels[labels[row][0]],
                confidence=confidence,
                score=scores[row][0],
                bias=biases[row][0] if biases else None,
                against=self._labels[labels[row][1]],
                margin=scores[row][0] - scores[row][1],
                margin_bias=biases[row][0] - biases[row][1] if biases else None,
                text=texts[row],
                words=words[bounds[row] : bounds[row + 1]],
                token=tokens[row],
            )

    def _number_of(self, label: object) -> int | None:
        return None if label is None else label_number(label, self._labels)


def _text_starts(texts: Sequence[str]) -> Integers:
    return starts_of(np.fromiter(map(len, texts), np.intp, len(texts)) + 1)
