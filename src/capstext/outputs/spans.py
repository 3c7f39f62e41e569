"""Tags that mark spans of words, such as entities."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.inputs import Input
from capstext.data.labels import Answer
from capstext.data.units import by_sentence
from capstext.metrics import Evaluation, coverage, with_span_scores
from capstext.outputs.output import NO_ANSWER, Fields, ManifestEntries, rounded
from capstext.outputs.scores import Decisions, HeldOut, Outcomes, Scores
from capstext.outputs.tags import Tags
from capstext.runtime.lazy import lazy
from capstext.storage.manifest import Manifest, NewSpans
from capstext.text.bags import Floats, Integers, spans, starts_of
from capstext.text.sequences import Lattice, Transitions, tags_before
from capstext.text.spans import OUTSIDE, Span, find_scheme, span_label, spans_of


class Spans(Tags):
    """Its `probabilities` judge each word alone. Confidences count only valid sequences."""

    name = "spans"
    is_worth_an_encoder = True
    score_name = "span F1"
    objective = "sequences"
    kit_modules = ("sequences", "spans")

    @classmethod
    def manifest_entries(
        cls, draft: Manifest, corpus: Corpus, earlier: Manifest | None
    ) -> ManifestEntries | None:
        scheme = find_scheme(corpus.tag_lists, earlier.scheme if earlier else None)
        return {"scheme": scheme} if scheme else None

    @lazy
    def transitions(self) -> Transitions:
        assert self.manifest.scheme
        return Transitions(list(map(str, self.labels)), self.manifest.scheme)

    def kit_settings(self) -> dict[str, object]:
        own = {"scheme": self.manifest.scheme, "allowed": self.transitions.allowed.tolist()}
        return super().kit_settings() | own

    def network_weight(self, scores: Scores) -> float | Floats:
        calibration = self.manifest.calibration
        if calibration.in_spans is None:
            return calibration.network
        return self.weight_by_best_tag()[scores.network.argmax(1), None]

    def weight_by_best_tag(self) -> Floats:
        """Return the weight of a word's scores, by the tag that scores highest, [tags]."""
        calibration = self.manifest.calibration
        in_spans = calibration.in_spans or calibration.network
        weights = np.where(self.transitions.is_in_span, in_spans, calibration.network)
        return weights.astype(np.float32)

    def marginals(self, probabilities: Floats, sizes: Integers) -> Floats:
        """Return each tag's probability over the sequences that the scheme allows."""
        return Lattice(self.transitions, probabilities, sizes).marginals.astype(np.float32)

    def reported_probabilities(self, scores: Scores) -> Floats:
        probabilities = self.probabilities(scores)
        if self.manifest.calibration.in_spans is None:  # a model of format 1 or 2
            return probabilities
        return self.marginals(probabilities, scores.sizes)

    def choose(self, probabilities: Floats, sizes: Integers) -> Integers:
        """Return the likeliest valid sequence of tags for each sentence, after any boosts."""
        return self.transitions.likeliest(self._merits(probabilities), sizes)

    def decode(
        self, probabilities: Floats, sizes: Integers, min_confidence: float | None
    ) -> Decisions:
        """Tag each word. A span is given whole, or if it is below `min_confidence` not at all."""
        tags = self.choose(probabilities, sizes)
        lattice = Lattice(self.transitions, probabilities, sizes)
        marginals = lattice.marginals.astype(np.float32)
        confidences = marginals[np.arange(len(tags)), tags]

        firsts, lengths = self.transitions.spans_in(tags, sizes)
        of_spans = lattice.span_probabilities(tags, firsts, lengths)
        span_confidences = confidences.copy()
        span_confidences[spans(firsts, lengths)] = np.repeat(of_spans, lengths)

        given = tags
        if min_confidence:
            given = np.where(span_confidences < min_confidence, NO_ANSWER, tags)
        answers = self._answers[given].tolist()
        return Decisions(marginals, sizes, tags, confidences, answers, span_confidences)

    def decode_answers(
        self, probabilities: Floats, sizes: Integers, min_confidence: float | None
    ) -> Decisions:
        if min_confidence:
            return self.decode(probabilities, sizes, min_confidence)
        tags = self.choose(probabilities, sizes)
        confidences = probabilities[np.arange(len(tags)), tags]
        return Decisions(probabilities, sizes, tags, confidences, self._answers[tags].tolist())

    def rival_probabilities(self, decisions: Decisions, rows: Integers) -> Floats:
        """Keep the tags that may follow the one given before, wherever that leaves a rival."""
        marginals = decisions.probabilities[rows]
        before = tags_before(decisions.chosen, decisions.sizes)[rows]
        fitting = marginals * self.transitions.allowed[before, :-1]
        has_rival = np.count_nonzero(fitting, axis=1) > 1
        return np.where(has_rival[:, None], fitting, marginals)

    def uncertainty(self, probabilities: Floats, sizes: Integers) -> Floats:
        return super().uncertainty(self.marginals(probabilities, sizes), sizes)

    def fields(self, decisions: Decisions, inputs: Sequence[Input]) -> list[Fields]:
        sentences = super().fields(decisions, inputs)
        return list(map(_with_spans, sentences, inputs, self._given_spans(decisions)))

    def _given_spans(self, decisions: Decisions) -> list[list[tuple[Span, float]]]:
        """List each sentence's spans with their confidences, but for those that are withheld."""
        assert decisions.span_confidences is not None
        rows, lengths = self.transitions.spans_in(decisions.chosen, decisions.sizes)
        ends = decisions.sizes.cumsum()
        sentences = ends.searchsorted(rows, side="right")
        firsts = rows - (ends - decisions.sizes)[sentences]
        places = np.column_stack([rows, sentences, firsts, firsts + lengths]).tolist()
        confidences = rounded(decisions.span_confidences[rows])
        given: list[list[tuple[Span, float]]] = [[] for _ in decisions.sizes]
        for (row, sentence, first, after), confidence in zip(places, confidences, strict=True):
            if decisions.answers[row] is not None:
                label = span_label(str(decisions.answers[row])) or ""
                given[sentence].append((Span(label, first, after), confidence))
        return given

    def scored_items(self, answers: Sequence[Answer | None], sizes: Integers) -> list[set[Span]]:
        tags = [OUTSIDE if tag is None else str(tag) for tag in answers]
        return [set(spans_of(sentence)) for sentence in by_sentence(tags, sizes)]

    def new_spans(self, held_out: HeldOut) -> dict[str, NewSpans] | None:
        sizes, unseen = held_out.scores.sizes, held_out.unseen
        if unseen is None:
            return None
        true_spans = self.scored_items(held_out.truth, sizes)
        guessed_spans = self.scored_items(self.guesses(held_out), sizes)
        counts, found = Counter[str](), Counter[str]()
        for first, true, guessed in zip(starts_of(sizes), true_spans, guessed_spans, strict=True):
            for span in true:
                if unseen[first + span.start : first + span.end].any():
                    counts[span.label] += 1
                    found[span.label] += span in guessed
        kinds = set(filter(None, (span_label(str(tag)) for tag in self.labels)))
        return {kind: NewSpans(count=counts[kind], found=found[kind]) for kind in sorted(kinds)}

    def measure(
        self, outcomes: Outcomes, held_out: HeldOut, min_confidence: float | None
    ) -> Evaluation:
        scores = held_out.scores

        def sentences_of(answers: list[Answer]) -> list[list[str]]:
            tags = np.full(len(held_out.truth), OUTSIDE, object)  # a word without a tag is outside
            tags[outcomes.rows] = list(map(str, answers))
            return by_sentence(list(tags), scores.sizes)

        of_words = super().measure(outcomes, held_out, min_confidence)
        result = with_span_scores(
            of_words, sentences_of(outcomes.truth), sentences_of(outcomes.guesses)
        )
        # The table of coverage must abstain as `decode` does, on whole spans.
        decisions = self.decode(self.probabilities(scores), scores.sizes, None)
        assert decisions.span_confidences is not None
        confidences = decisions.span_confidences[outcomes.rows]
        return replace(
            result, coverage=coverage(confidences, outcomes.right, min_confidence, confidences)
        )


def _with_spans(words: Fields, source: Input, given: list[tuple[Span, float]]) -> Fields:
    text, offsets = source.located()
    described = []
    for (label, first, after), confidence in given:
        start, end = offsets[first][0], offsets[after - 1][1]
        described.append(
            {
                "label": label,
                "text": text[start:end],
                "start": start,
                "end": end,
                "token_start": first,
                "token_end": after,
                "confidence": confidence,
            }
        )
    return words | {"text": text, "spans": described}
