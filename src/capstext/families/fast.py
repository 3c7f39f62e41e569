"""`--preset fast`: a small network on frozen vectors or on spelling, trained in a minute."""

import math
from bisect import bisect

from capstext.config import Config
from capstext.data.summary import Summary
from capstext.families.family import (
    TEXT_ARCHITECTURES,
    WORD_ARCHITECTURES,
    Defaults,
    Family,
    Rule,
    holdout_rule,
    steps_per_epoch,
    within,
)

_MIN_STEPS, _MAX_EPOCHS = 300, 300
_FEW_LABELS = 10  # up to this many, the classifier is narrow, which halves the time that it takes
_MANY_LABELS = 200  # past this many, routing would take most of the time, and gains nothing
_TEXT_WORDS, _MIN_EXCERPT = 1_400_000, 128
_RICH_WORDS = 10_000
_NATIVE_PANEL = 16  # the native code works on this many numbers at once: see native/c/network.h
_SCORED_WORDS = 250  # fewer are too few to calibrate on
_STUDENT_STEPS, _MIN_STUDENT_BATCHES = 13_000, 200


def _epochs(words: int, least: int, most: int) -> Rule:
    """Read about `words` words in a fit, which fills the minute on two cores."""

    def count(config: Config, data: Summary) -> int:
        enough = min(math.ceil(_MIN_STEPS / steps_per_epoch(config, data.examples)), _MAX_EPOCHS)
        return max(within(words / data.words.total(), least, most), enough)

    return Rule(f"{least} to {most}, fewer for more words; more to reach {_MIN_STEPS} steps", count)


def _excerpt_words(config: Config, data: Summary) -> int | None:
    """Find the longest excerpt with which a fit reads its usual words, or every word about once."""
    assert config.epochs
    each_epoch = max(_TEXT_WORDS, data.words.total()) / config.epochs
    longest = int(data.lengths.max())
    too_many = bisect(range(longest + 1), each_epoch, key=lambda n: data.lengths.clip(0, n).sum())
    words = max(too_many - 1, _MIN_EXCERPT)
    return words if words < longest else None


def _form_dropout(_: Config, data: Summary) -> bool:
    """Syllables are not learned without it. It costs accuracy on entities, and on little data."""
    is_rich = data.has_joint_tags and data.words.total() >= _RICH_WORDS
    return is_rich or any(" " in word for word in data.words)


def _refit(most: int) -> Rule:
    """Make the rule to refit up to `most` examples, past which the held-out few add too little."""
    return Rule(f"true up to {most:,} examples", lambda _, data: data.examples <= most)


def _by_labels(
    name: str, many: int | None = None, very_many: int | None = None, few: int | None = None
) -> Defaults:
    """Make the rule for a size that changes with many labels, or with very many."""
    steps = [(n, x) for n, x in ((_FEW_LABELS, many), (_MANY_LABELS, very_many)) if x]
    usual = few or Config.model_fields[name].default

    def size(_: Config, data: Summary) -> int:
        return int([usual, *(value for most, value in steps if len(data.labels) > most)][-1])

    return {name: Rule(f"{usual}" + "".join(f"; {x} over {n} labels" for n, x in steps), size)}


def _student(largest_batch: int) -> Defaults:
    def taught(config: Config, data: Summary) -> int:
        copies = (
            usual_copies(config, data) if config.teacher_copies is None else config.teacher_copies
        )
        return data.examples * (1 + copies) + data.unlabelled

    def usual_copies(config: Config, data: Summary) -> int:
        return within(120_000 / data.examples, 1, 20)

    return {
        "teacher_copies": Rule("1 to 20, to make about 120,000", usual_copies),
        "batch_size": Rule(
            f"16 to {largest_batch}",
            lambda c, data: within(taught(c, data) // _MIN_STUDENT_BATCHES, 16, largest_batch),
        ),
        "epochs": Rule(
            f"3 to 20, to make about {_STUDENT_STEPS:,} steps",
            lambda c, data: within(_STUDENT_STEPS / steps_per_epoch(c, taught(c, data)), 3, 20),
        ),
    }


class _Fast(Family):
    preset = "fast"

    def runs_natively(self, config: Config) -> bool:
        return (
            config.arch == "capsule"
            and len(config.dilations) > 0
            and config.width % _NATIVE_PANEL == 0
            and config.primary_capsules <= _NATIVE_PANEL
        )


class FastClassifier(_Fast):
    task, architectures = "classify", TEXT_ARCHITECTURES
    own_settings = frozenset(
        {
            "teacher_copies",
            "dilations",
            "spelling",
            "vectors",
            "ngram_votes",
            "excerpt_words",
            "novelty_texts",
        }
    )
    defaults = {
        "vectors": Rule("an English or a multilingual table"),
        **_by_labels("width", 128, very_many=64),
        **_by_labels("primary_capsules", 8),
        **_by_labels("primary_dimensions", 8),
        **_by_labels("class_dimensions", very_many=4),
        # With few labels a second pass gains nothing, and takes a fifth of prediction's time.
        **_by_labels("routing_iterations", 2, very_many=1, few=1),
        "batch_size": Rule(
            "16; 32 from 1,000 texts; 64 from 3,000",
            lambda _, data: 16 if data.examples < 1000 else 32 if data.examples < 3000 else 64,
        ),
        "epochs": _epochs(_TEXT_WORDS, 3, 10),
        "excerpt_words": Rule(
            f"whole texts; from {_MIN_EXCERPT} where a fit would read over {_TEXT_WORDS:,} words",
            _excerpt_words,
        ),
        "holdout": holdout_rule(0.1, 2000),
        "refit": _refit(50_000),
    }
    student_defaults = {
        **_student(128),
        # On frozen vectors alone, a student cannot take in what its teacher knows of each word.
        "spelling": True,
        **_by_labels("routing_iterations", very_many=1),  # one pass is untried with a teacher
        "dropout": 0.15,
        "word_dropout": 0.05,
        "learning_rate": 0.005,
    }


class FastTagger(_Fast):
    task, architectures = "tag", WORD_ARCHITECTURES
    own_settings = frozenset({"teacher_copies", "dilations", "spelling", "vectors"})
    learns_spelling = stops_by_loss = True
    defaults = {
        "vectors": "none",
        "dilations": (1, 1),
        "width": 128,
        "ngram_votes": False,
        "learning_rate": 0.005,
        "word_dropout": 0.0,
        "form_dropout": Rule(
            f"true for several columns from {_RICH_WORDS:,} words, or if a word holds a space",
            _form_dropout,
        ),
        "syllables": True,
        "label_smoothing": 0.05,
        "batch_size": Rule(
            "16; 32 from 100,000 words", lambda _, data: 16 if data.words.total() < 100_000 else 32
        ),
        "epochs": _epochs(750_000, 8, 25),
        "holdout": holdout_rule(0.1, 250),
        "refit": _refit(20_000),
        "scored_examples": Rule(
            f"as many as hold {_SCORED_WORDS} words",
            lambda _, data: math.ceil(_SCORED_WORDS * data.examples / data.words.total()),
        ),
    }
    student_defaults = _student(32)
