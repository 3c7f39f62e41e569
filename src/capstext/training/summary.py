"""Look over the training data: count its labels and words, and tell the user."""

import logging
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from capstext.config import Task
from capstext.data.corpus import (
    Corpus,
    Label,
    TaggedCorpus,
    chunks_of,
    is_multi_label,
    label_counts,
    task_of,
)
from capstext.errors import CapstextError
from capstext.text.bags import Integers
from capstext.text.featuriser import Featuriser, WordNumbers
from capstext.text.limits import MAX_LABELS
from capstext.text.printable import some_of

logger = logging.getLogger(__name__)

_MAX_LONE_EXAMPLES = 20


@dataclass(frozen=True)
class Summary:
    task: Task
    labels: Counter[Label]
    words: Counter[str]
    lengths: Integers  # [examples], in words
    is_multi_label: bool


def summarise(corpus: Corpus, earlier: Collection[Label] = ()) -> Summary:
    """`earlier` are the labels of a model that training continues from."""
    labels = _count_labels(corpus, earlier)
    words, lengths = count_words(corpus)
    if not words:
        raise CapstextError("The texts hold no words. Check --text-column.")
    return Summary(task_of(corpus), labels, words, lengths, is_multi_label(corpus))


def count_words(corpus: Corpus) -> tuple[Counter[str], Integers]:
    """How often each word occurs, and how many words each example has."""
    numbers = WordNumbers(Featuriser(task_of(corpus)).words_of)
    inputs = numbers.number(chunks_of(corpus))
    counts = np.bincount(inputs.ids, minlength=len(numbers.words)).tolist()
    return Counter(dict(zip(numbers.words[1:], counts[1:], strict=True))), inputs.sizes


def _count_labels(corpus: Corpus, earlier: Collection[Label]) -> Counter[Label]:
    counts = label_counts(corpus)
    option = "--tag-column" if isinstance(corpus, TaggedCorpus) else "--label-column"
    count = len({*counts, *earlier})
    if count < 2 or not counts:
        raise CapstextError(
            f"The training data has only one class ({some_of(list(counts))}), and a model needs at "
            f"least two. Add examples of another, or check {option}."
        )
    if count - len(earlier) == counts.total() > _MAX_LONE_EXAMPLES:
        raise CapstextError(
            "No two examples share a label, so these look like texts or ids rather than labels. "
            f"Check {option}, or in Python that the texts come first."
        )
    if count > MAX_LABELS:
        raise CapstextError(
            f"The training data has {count:,} labels, over the limit of {MAX_LABELS:,}. "
            f"Check {option}, or merge rare labels."
        )
    return counts


def report_data(summary: Summary) -> None:
    labels, words, examples = summary.labels, summary.words, len(summary.lengths)
    task = "Tagging: %s sentences" if summary.task == "tag" else "Classifying: %s texts"
    total = labels.total()
    if summary.is_multi_label:
        task, total = f"Multi-label, {total / examples:.1f} labels a text: %s texts", examples
    shares = [f"{label} {count / total:.1%}" for label, count in labels.most_common()]
    logger.info(
        task + " of %.1f words on average, %s distinct words, %d labels (%s).",
        f"{examples:,}",
        words.total() / examples,
        f"{len(words):,}",
        len(labels),
        some_of(shares, 6),
    )
    if rare := [label for label, count in labels.items() if count == 1]:
        logger.warning(
            "%d of the labels have only one example (%s), which is too little to learn from.",
            len(rare),
            some_of(rare),
        )
