"""Look over the training data: count its labels and words, and tell the user."""

import logging
from collections import Counter
from itertools import chain

from capstext.data.corpus import Corpus, Label, TaggedCorpus, labels_of
from capstext.errors import CapstextError
from capstext.text.featuriser import Featuriser
from capstext.text.printable import some_of

logger = logging.getLogger(__name__)

MOST_LABELS = 2000
_MOST_LONE_EXAMPLES = 20


def count_words(corpus: Corpus) -> Counter[str]:
    tagged = isinstance(corpus, TaggedCorpus)
    inputs = corpus.sentences if isinstance(corpus, TaggedCorpus) else map(str.split, corpus.texts)
    words_of = Featuriser("tag" if tagged else "classify").words_of
    words: Counter[str] = Counter()
    for chunk, count in Counter(chain.from_iterable(inputs)).items():
        for word in words_of(chunk):
            words[word] += count
    if not words:
        raise CapstextError("The texts hold no words. Check --text-column.")
    return words


def count_labels(corpus: Corpus) -> Counter[Label]:
    counts = Counter(label for label in labels_of(corpus) if label is not None)
    option = "--tag-column" if isinstance(corpus, TaggedCorpus) else "--label-column"
    if len(counts) < 2:
        raise CapstextError(
            f"The training data has only one class ({some_of(list(counts))}), and a model needs at "
            f"least two. Add examples of another, or check {option}."
        )
    if len(counts) == counts.total() > _MOST_LONE_EXAMPLES:
        raise CapstextError(
            "No two examples share a label, so these look like texts or ids rather than labels. "
            f"Check {option}, or in Python that the texts come first."
        )
    if len(counts) > MOST_LABELS:
        raise CapstextError(
            f"The training data has {len(counts):,} labels, over the limit of {MOST_LABELS:,}. "
            f"Check {option}, or merge rare labels."
        )
    return counts


def report_data(corpus: Corpus, labels: Counter[Label], words: Counter[str]) -> None:
    task = "Tagging: %s sentences" if isinstance(corpus, TaggedCorpus) else "Classifying: %s texts"
    shares = [f"{label} {count / labels.total():.1%}" for label, count in labels.most_common()]
    logger.info(
        task + " of %.1f words on average, %s distinct words, %d labels (%s).",
        f"{len(corpus):,}",
        words.total() / len(corpus),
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
