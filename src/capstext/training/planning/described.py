"""Check and look over data that comes with descriptions of its labels."""

import logging
import random
from collections import Counter
from dataclasses import replace

from capstext.data.corpus import Corpus
from capstext.data.descriptions import ENOUGH_ROWS, DescribedPile
from capstext.data.summary import Summary, check_label_count, count_words
from capstext.errors import CapstextError
from capstext.text.limits import MAX_LABELS
from capstext.text.printable import some_of
from capstext.training.describing.wordings import wordings_of
from capstext.training.job import Job

logger = logging.getLogger(__name__)

_MIN_TEXTS = 5
_FEW_TEXTS = 50
_MAX_TEXTS = 5000
_MAX_WORDS = 150_000  # which two cores encode in a minute or two
# What a time limit allows.
_SECONDS_TO_START = 20
_WORDS_PER_SECOND = 400


def with_sampled_pile(job: Job, seconds: float | None) -> Job:
    """Keep a random sample of a pile that is too large to encode."""
    if job.pile is None:
        return job
    texts = job.pile.texts
    order = random.Random(0).sample(range(len(texts)), min(len(texts), _MAX_TEXTS))
    _, lengths = count_words(job.corpus.unanswered([texts[place] for place in order]))
    budget: float = _MAX_WORDS
    if seconds is not None and not job.resumed:
        budget = min(budget, (seconds - _SECONDS_TO_START) * _WORDS_PER_SECOND)
    count = max(int(lengths.cumsum().searchsorted(budget, "right")), _FEW_TEXTS)
    if count < len(texts):
        logger.info(
            "Learning from %s of the %s unlabelled texts, drawn at random.",
            f"{count:,}",
            f"{len(texts):,}",
        )
    kept = sorted(place for place, words in zip(order[:count], lengths, strict=False) if words)
    return replace(job, pile=replace(job.pile, texts=[texts[place] for place in kept]))


def summarise_described(rows: Corpus, pile: DescribedPile) -> Summary:
    """Count what the network will learn from. A label without rows has its description for one."""
    counts = rows.label_counts()
    labels = counts | Counter(dict.fromkeys(pile.descriptions, 1))
    _check(rows, pile, len(labels))
    stand_ins = sum(max(ENOUGH_ROWS - counts[label], 0) for label in labels)
    words, lengths = count_words(rows.unanswered([*rows.inputs, *pile.texts[:stand_ins]]))
    logger.info(
        "Classifying into %d labels, from their descriptions, %s unlabelled texts and %s labelled.",
        len(labels),
        f"{len(pile.texts):,}",
        f"{len(rows):,}" if len(rows) else "none that is",
    )
    logger.info("Labels: %s.", some_of(list(labels), 20))
    return Summary(labels, words, lengths)


def _check(rows: Corpus, pile: DescribedPile, labels: int) -> None:
    if labels < 2:
        raise CapstextError(
            f"--descriptions has only one label ({some_of(list(pile.descriptions))}), and a model "
            "needs at least two. Describe what the other texts are about too."
        )
    check_label_count(rows, labels, MAX_LABELS)
    counts = rows.label_counts()
    without_rows = [label for label in pile.descriptions if not counts[label]]
    if codes := [label for label in without_rows if not wordings_of(label, pile.descriptions)]:
        raise CapstextError(
            f"Nothing says what these labels mean: {some_of(codes)}. Describe each in a few words."
        )
    texts = len({*rows.texts(), *pile.texts})
    if texts < _MIN_TEXTS:
        raise CapstextError(
            f"There are only {texts} different text(s), and --descriptions needs {_MIN_TEXTS} or "
            "more. Give all the texts that you have, labelled or not."
        )
    if texts < _FEW_TEXTS:
        logger.warning(
            "There are only %d texts, so the model rests mostly on the descriptions.", texts
        )
