"""Put a model's terms beside the user's own words."""

from collections.abc import Iterator, Sequence
from numbers import Integral

import numpy as np

from capstext.data.checks import blocks
from capstext.data.inputs import Input
from capstext.data.labels import label_number
from capstext.data.units import end_to_end
from capstext.display.meter import growing_parts, metered, metering_passes
from capstext.display.notices import is_watched
from capstext.errors import CapstextError
from capstext.scoring.explanation.results import Explanation, Explanations
from capstext.scoring.explanation.sources import TermSource, text_starts
from capstext.scoring.explanation.terms import OPEN, Terms
from capstext.scoring.explanation.words import words_of_texts
from capstext.storage.manifest import Manifest
from capstext.text.bags import Integers

Places = Sequence[int | None]  # for each input, the word to explain
# For each input, the numbers of the label to explain and of the one to contrast it with. None
# stands for the prediction, and for the likeliest label that was not given.
Pairs = Sequence[tuple[int | None, int | None]]

_CHARACTERS_PER_WORD = 6


class Explainer:
    """Explains a classifier."""

    affordable_rows = 20_000  # about how many it explains in a few seconds

    def __init__(self, manifest: Manifest, source: TermSource) -> None:
        self._labels = manifest.labels
        self._source = source
        self.method = source.method

    def explain(self, inputs: list[Input], against: object, token: object) -> Explanations:
        """Check a caller's options, and explain each input."""
        places = [None] * len(inputs) if token is None else self._places(token, inputs)
        rival = None if against is None else label_number(against, self._labels)
        pairs: Pairs = [(None, rival)] * len(inputs)
        if not is_watched():
            return Explanations(self.at(inputs, places, pairs))
        if len(inputs) == 1:
            with metering_passes("Explaining"):
                return Explanations(self.at(inputs, places, pairs))

        def explained(part: slice) -> list[Explanation]:
            return list(self.at(inputs[part], places[part], pairs[part]))

        sizes = list(map(len, growing_parts(inputs, self._cost)))
        return Explanations(end_to_end(metered(explained, sizes, "Explaining", "text")))

    def _cost(self, source: Input) -> int:
        """Estimate how many characters the model reads to explain an input."""
        return _CHARACTERS_PER_WORD * self.words_read(1 + len(source.text) // _CHARACTERS_PER_WORD)

    def at(self, inputs: list[Input], places: Places, pairs: Pairs | None) -> Iterator[Explanation]:
        """Explain checked inputs. Without `pairs`, each prediction is set against its runner-up."""
        for rows in blocks(range(len(inputs)), lambda row: len(inputs[row].text)):
            block = [inputs[row].text for row in rows]
            terms, words = self._source.of_texts(block, _pair_array(pairs, rows))
            yield from self._results(block, terms, *words, [None] * len(block))

    def words_read(self, length: int) -> int:
        """Count the words that the model reads to explain an input of this length."""
        if self.method == "routing":
            return length
        padded_length = self._source.max_length or length
        runs = min(length, padded_length) + 1  # one with every word, and one without each
        return runs * padded_length

    def _places(self, token: object, inputs: list[Input]) -> Places:
        raise CapstextError("--token picks a tagger's word, but this is a classifier.")

    def _results(
        self,
        texts: list[str],
        terms: Terms,
        owners: Integers,
        starts: Integers,
        ends: Integers,
        tokens: Places,
        forms: Sequence[str] = (),  # where the text does not spell them, as in a multiword token
    ) -> Iterator[Explanation]:
        """Build explanations, given offsets that count in the texts joined by spaces."""
        shift = text_starts(texts)[owners]
        words = words_of_texts(
            texts,
            np.bincount(owners, minlength=len(texts)),
            np.column_stack([starts - shift, ends - shift]),
            np.column_stack([terms.words[:, 0], terms.words[:, 0] - terms.words[:, 1]]),
            forms,
        )
        labels = terms.labels.tolist()
        scores = terms.scores.tolist()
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
                words=words[row],
                token=tokens[row],
            )


class TagExplainer(Explainer):
    """Explains one word's tag in each sentence, by occlusion."""

    affordable_rows = 1500

    def at(self, inputs: list[Input], places: Places, pairs: Pairs | None) -> Iterator[Explanation]:
        for rows in blocks(range(len(inputs)), lambda row: len(inputs[row].text)):
            block = [inputs[row] for row in rows]
            sentences = [source.tokens for source in block]
            asked = [places[row] for row in rows]
            wanted = [place for place in asked if place is not None]
            labels = _pair_array(pairs, rows)
            terms, targets = self._source.of_sentences(sentences, wanted or None, labels)

            located = [source.located() for source in block]
            texts = [text for text, _ in located]
            offsets = np.array(end_to_end(bounds for _, bounds in located), np.intp).reshape(-1, 2)
            owners = np.arange(len(block)).repeat(list(map(len, sentences)))
            starts, ends = offsets.T + text_starts(texts)[owners]
            tokens = [
                target if source.tokens else None
                for source, target in zip(block, targets.tolist(), strict=True)
            ]
            forms = end_to_end(sentences)
            yield from self._results(texts, terms, owners, starts, ends, tokens, forms)

    def words_read(self, length: int) -> int:
        within_reach = min(length, 2 * self._source.reach + 1)
        return length + within_reach**2

    def _places(self, token: object, inputs: list[Input]) -> Places:
        """Find one word's place in every sentence; a negative one counts from the end."""
        if not isinstance(token, Integral):
            raise CapstextError(f"token takes a word's place, counted from 0, not {token!r}.")
        sizes = [len(source.tokens) for source in inputs]
        for number, size in enumerate(sizes, 1):
            if not -size <= int(token) < size:
                raise CapstextError(
                    f"There is no token {token}: input {number} has {size} words, counted from 0."
                )
        return [int(token) % size for size in sizes]


def _pair_array(pairs: Pairs | None, rows: list[int]) -> Integers:
    """Return these inputs' pairs as an array, [rows, 2]."""
    if pairs is None:
        return np.full((len(rows), 2), OPEN)
    return np.array([[OPEN if number is None else number for number in pairs[row]] for row in rows])
