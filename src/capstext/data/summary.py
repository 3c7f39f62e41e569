"""Look over the training data: count its labels and words, and tell the user."""

import logging
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.labels import Label
from capstext.data.overview import overview_lines, warn_of_labels
from capstext.errors import CapstextError
from capstext.text.bags import Integers
from capstext.text.featuriser import Featuriser
from capstext.text.limits import MAX_JOINT_TAGS, MAX_LABELS
from capstext.text.printable import some_of
from capstext.text.spans import OUTSIDE
from capstext.text.word_numbers import WordNumbers

logger = logging.getLogger(__name__)

_MAX_LONE_EXAMPLES = 20


@dataclass(frozen=True)
class Summary:
    labels: Counter[Label]
    words: Counter[str]
    lengths: Integers  # [examples], in words
    unlabelled: int = 0  # how many more examples a teacher labels
    has_joint_tags: bool = False
    has_numbers: bool = False

    @property
    def examples(self) -> int:
        return len(self.lengths)

    @property
    def has_outside_tag(self) -> bool:
        """Say whether a tagger's data marks entities, in any scheme and in any of its columns."""
        return any(OUTSIDE in str(tag).split(" ") for tag in self.labels)


def summarise(corpus: Corpus, earlier: Collection[Label] = ()) -> Summary:
    """Count and check a corpus. `earlier` are the labels of a model that it continues."""
    labels = corpus.label_counts()
    check_labels(corpus, labels, earlier)
    words, lengths = count_words(corpus)
    if not words:
        raise CapstextError("The texts hold no words. Check --text-column.")
    has_joint_tags = bool(corpus.read_options.more_tag_columns)
    return Summary(
        labels, words, lengths, has_joint_tags=has_joint_tags, has_numbers=corpus.has_numbers
    )


def count_words(corpus: Corpus) -> tuple[Counter[str], Integers]:
    """Count how often each word occurs, and how many words each example has."""
    numbers = WordNumbers(Featuriser(corpus.unit.word_style).words_of)
    inputs = numbers.number(corpus.unit.chunks(corpus.inputs))
    counts = np.bincount(inputs.ids, minlength=len(numbers.words)).tolist()
    by_word = dict(zip(numbers.words[1:], counts[1:], strict=True))  # number 0 is for padding
    return Counter(by_word), inputs.sizes


def check_labels(corpus: Corpus, counts: Counter[Label], earlier: Collection[Label] = ()) -> None:
    """Refuse labels that no model can be trained on."""
    option = corpus.unit.label_flag
    if corpus.has_numbers and len(set(corpus.row_answers())) < 2:
        raise CapstextError(
            f"Every row has the same number, {corpus.answers[0]}, so there is nothing to learn. "
            f"Check {option}."
        )
    count = len({*counts, *earlier})
    # One label is enough if some texts have an empty set, from which it can be told.
    if not counts or (count < 2 and () not in corpus.answers):
        raise CapstextError(
            f"The training data has only one class ({some_of(list(counts))}), and a model needs at "
            f"least two. Add examples of another, or check {option}."
        )
    new_labels = count - len(earlier)
    if new_labels == counts.total() and new_labels > _MAX_LONE_EXAMPLES:
        raise CapstextError(
            "No two examples share a label, so these look like texts or ids rather than labels. "
            f"Check {option}, or in Python that the texts come first."
        )
    most = MAX_JOINT_TAGS if corpus.read_options.more_tag_columns else MAX_LABELS
    check_label_count(corpus, count, most)


def check_label_count(corpus: Corpus, count: int, most: int) -> None:
    if count > most:
        raise CapstextError(
            f"The training data has {count:,} labels, over the limit of {most:,}. "
            f"Check {corpus.unit.label_flag}, or merge rare labels."
        )


def report_data(corpus: Corpus, summary: Summary) -> None:
    for line in overview_lines(corpus, summary.labels, summary.words):
        logger.info("%s", line)
    warn_of_labels(corpus, summary.labels)
