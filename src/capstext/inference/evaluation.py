"""Score a model on labelled data."""

import logging
import random
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from capstext import metrics
from capstext.data.corpus import (
    Answer,
    Corpus,
    Label,
    TaggedCorpus,
    TextCorpus,
    inputs_of,
    is_multi_label,
    label_counts,
    labels_of,
    members,
    sorted_set,
)
from capstext.data.splits import text_hashes
from capstext.errors import CapstextError
from capstext.inference.calibration import probabilities
from capstext.inference.decisions import decide, decide_sets, ranked
from capstext.inference.scorer import Scorer, Scores
from capstext.storage.bundle import Manifest, Validation
from capstext.text.bags import Floats, Integers
from capstext.text.featuriser import Featuriser
from capstext.text.limits import MAX_LABELS
from capstext.text.printable import some_of
from capstext.text.spans import OUTSIDE
from capstext.text.words import clip, normalise

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class HeldOut:
    """A model's uncalibrated scores beside the truth: a row per text, or per word."""

    scores: Scores
    truth: list[Answer | None]
    unseen: NDArray[np.bool_] | None  # for a tagger, the words that it was not trained on

    @classmethod
    def of(cls, corpus: Corpus, scorer: Scorer, known_words: Container[str]) -> Self:
        unseen = None
        if isinstance(corpus, TaggedCorpus):
            words = (clip(normalise(word)).lower() for s in corpus.sentences for word in s)
            unseen = np.array([word not in known_words for word in words])
        return cls(Scores.join(scorer.score(inputs_of(corpus))), labels_of(corpus), unseen)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        unseen = [part.unseen for part in parts if part.unseen is not None]
        return cls(
            Scores.join(part.scores for part in parts),
            [label for part in parts for label in part.truth],
            np.concatenate(unseen) if unseen else None,
        )

    def outcomes(self, manifest: Manifest) -> "Outcomes":
        shares, sizes = probabilities(self.scores, manifest), self.scores.sizes
        (rows,) = np.array([label is not None for label in self.truth]).nonzero()
        truth = [label for label in self.truth if label is not None]
        guesses: list[Answer]
        if manifest.multi_label:
            is_given = decide_sets(shares, sizes, manifest.multi_label)
            confidences = np.where(is_given, shares, 1 - shares).min(1)
            sets = [
                {manifest.labels[number]: float(row[number]) for number in numbers}
                for row, numbers in zip(shares, ranked(shares, is_given), strict=True)
            ]
            guesses = list(map(sorted_set, sets))
        else:
            best, confidences = decide(shares, sizes, manifest)
            guesses, sets = [manifest.labels[number] for number in best[rows].tolist()], []
        right = np.array([a == b for a, b in zip(truth, guesses, strict=True)])
        return Outcomes(rows, truth, guesses, confidences[rows], right, sets)


class Outcomes(NamedTuple):
    """For the rows that have an answer. A set is as sure as the least sure decision in it."""

    rows: Integers
    truth: list[Answer]
    guesses: list[Answer]
    confidences: Floats
    right: NDArray[np.bool_]
    sets: list[dict[Label, float]]  # for multi-label data, the labels given, with probabilities


def evaluate(
    scored: HeldOut, manifest: Manifest, min_confidence: float | None = None
) -> metrics.Evaluation:
    rows, truth, guesses, confidences, _, sets = scored.outcomes(manifest)
    majority = manifest.labels[int(np.argmax(manifest.label_counts))]
    if manifest.multi_label:
        true_sets = list(map(members, truth))
        return metrics.score_sets(true_sets, sets, majority=majority, min_confidence=min_confidence)
    result = metrics.score(
        cast(list[Label], truth),
        cast(list[Label], guesses),
        confidences,
        majority=majority,
        unseen=None if scored.unseen is None else scored.unseen[rows],
        min_confidence=min_confidence,
    )
    if manifest.scheme:
        tags = np.full((2, len(scored.truth)), OUTSIDE, object)  # a word without a tag is outside
        tags[:, rows] = list(map(str, truth)), list(map(str, guesses))
        ends = scored.scores.sizes.cumsum()[:-1]
        sentences = ([part.tolist() for part in np.split(side, ends)] for side in tags)
        result = metrics.with_span_scores(result, *sentences)
    if names := manifest.columns.joint_names:
        result = metrics.with_column_scores(result, names)
    return result


def headline(result: metrics.Evaluation | Validation) -> list[list[str]]:
    """The main scores, each with its name, for people to read."""
    rows = [["Accuracy", f"{result.accuracy:.1%}"]]
    if result.micro_f1 is not None:
        rows = [["Accuracy of whole sets", rows[0][1]], ["Micro F1", f"{result.micro_f1:.1%}"]]
    if result.span_f1 is not None:
        rows.append(["Span F1", f"{result.span_f1:.1%}"])
    rows += [[f"Accuracy of {name}", f"{a:.1%}"] for name, a in (result.per_column or {}).items()]
    if result.unseen_accuracy is not None:
        rows.append(["Accuracy on unseen words", f"{result.unseen_accuracy:.1%}"])
    if isinstance(result, metrics.Evaluation) and result.shuffled_accuracy is not None:
        rows.append(["Accuracy, words shuffled", f"{result.shuffled_accuracy:.1%}"])
    return [
        *rows,
        ["Macro F1", f"{result.macro_f1:.1%}"],
        ["Calibration error", f"{result.calibration_error:.3f}"],
        ["Majority baseline", f"{result.majority_baseline:.1%}"],
    ]


def shuffled(corpus: Corpus, featuriser: Featuriser) -> Corpus:
    """Each example's words in a random order, the same on every call. Tags move with them."""
    if isinstance(corpus, TextCorpus):
        # Cutting comes first, so that the model reads the same words in both orders.
        texts = [featuriser.words_in(text)[: featuriser.max_length] for text in corpus.texts]
        return replace(corpus, texts=[" ".join(w[n] for n in shuffled_order(w)) for w in texts])
    orders = list(map(shuffled_order, corpus.sentences))
    return replace(
        corpus,
        sentences=[
            [s[n] for n in order] for s, order in zip(corpus.sentences, orders, strict=True)
        ],
        tags=[[tags[n] for n in order] for tags, order in zip(corpus.tags, orders, strict=True)],
    )


def shuffled_order(words: list[str]) -> list[int]:
    seed = " ".join(words).lower().encode(errors="replace")
    return random.Random(seed).sample(range(len(words)), len(words))


def with_model_labels(corpus: Corpus, manifest: Manifest) -> Corpus:
    """Data that is to be scored, with its labels spelled as the model's."""
    tagged = isinstance(corpus, TaggedCorpus)
    if is_multi_label(corpus) and not manifest.multi_label:
        raise CapstextError(
            "This data has texts with several labels, but the training data had one for each. "
            "If a label holds a comma or the like, pass --label-separator none."
        )
    corpus = respelled_as(corpus, manifest)
    counts, known = label_counts(corpus), set(manifest.labels)
    if unknown := [label for label in counts if label not in known]:
        if len(unknown) > MAX_LABELS:  # the confusion matrix grows with their square
            raise CapstextError(
                f"The data has {len(unknown):,} labels that the model lacks, over the limit of "
                f"{MAX_LABELS:,}. Check {'--tag-column' if tagged else '--label-column'}."
            )
        logger.warning(
            "%d %s have a label that the training data lacks (%s); they count as errors.",
            sum(counts[label] for label in unknown),
            "words" if tagged else "rows",
            some_of(unknown),
        )
    return corpus


def respelled_as(corpus: Corpus, manifest: Manifest) -> Corpus:
    """Spell labels as the model does: a file's `1` may be its integer, `Spam` its `spam`."""

    def key(label: Label) -> str:
        return normalise(str(label)) if manifest.task == "tag" else normalise(str(label)).casefold()

    known = {key(label): label for label in manifest.labels}
    same = {label: label for label in manifest.labels}  # 1 finds True
    return corpus.respelled({x: known.get(key(x), same.get(x, x)) for x in label_counts(corpus)})


def warn_of_overlap(corpus: Corpus, training_hashes: NDArray[np.uint64], role: str) -> None:
    if count := int(np.isin(text_hashes(corpus), training_hashes).sum()):
        logger.warning(
            "%d of the %d %s texts are also in the training data, so the scores may be too high.",
            count,
            len(corpus),
            role,
        )
