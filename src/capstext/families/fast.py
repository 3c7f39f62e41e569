"""`--preset fast`: a small network on frozen vectors or on spelling, trained in a minute."""

import math
from bisect import bisect

from capstext.config import Config
from capstext.config.augmentation import TeacherSettings
from capstext.config.network import ConvolutionSettings
from capstext.config.novelty import NoveltySettings
from capstext.config.training import ExcerptSettings
from capstext.config.votes import NgramVoteSettings
from capstext.config.words import SpellingSettings, VectorSettings
from capstext.data.summary import Summary
from capstext.families.architectures import TEXT_ARCHITECTURES, WORD_ARCHITECTURES
from capstext.families.defaults import (
    DataDefault,
    Defaults,
    LateDefault,
    holdout_default,
    round_within,
    scored_examples_default,
    steps_per_epoch,
)
from capstext.families.family import Family

_MIN_STEPS = 300
_MAX_EPOCHS = 300
_FEW_LABELS = 10  # up to this many, the classifier is narrow, which halves the time that it takes
_MANY_LABELS = 200  # past this many, routing would take most of the time, and gains nothing
_CLASSIFIER_WORDS = 1_400_000  # read in one fit, which then fills the minute on two cores
_TAGGER_WORDS = 750_000  # likewise
_MIN_EXCERPT_WORDS = 128
_FORM_DROPOUT_WORDS = 10_000
_SCORED_WORDS = 250  # fewer are too few to calibrate on
_STUDENT_EXAMPLES = 120_000
_STUDENT_STEPS = 13_000
_MIN_STUDENT_BATCHES = 200
_NATIVE_PANEL = 16  # the native code works on this many numbers at once: see native/c/network.h


def _epochs(words_to_read: int, fewest: int, most: int) -> DataDefault:
    def count(config: Config, data: Summary) -> int:
        for_words = round_within(words_to_read / data.words.total(), fewest, most)
        for_steps = math.ceil(_MIN_STEPS / steps_per_epoch(config, data.examples))
        return max(for_words, min(for_steps, _MAX_EPOCHS))

    return DataDefault(
        f"{fewest} to {most}, fewer for more words; more to reach {_MIN_STEPS} steps", count
    )


def _classifier_batch_size(_: Config, data: Summary) -> int:
    if data.examples < 1000:
        return 16
    return 32 if data.examples < 3000 else 64


def _excerpt_words(config: Config, data: Summary) -> int | None:
    """Find the longest excerpt with which a fit reads its usual words, or every word about once."""

    def words_read_with(excerpt: int) -> int:
        return int(data.lengths.clip(0, excerpt).sum())

    assert config.epochs
    words_per_epoch = max(_CLASSIFIER_WORDS, data.words.total()) / config.epochs
    longest_text = int(data.lengths.max())
    first_too_long = bisect(range(longest_text + 1), words_per_epoch, key=words_read_with)
    excerpt = max(first_too_long - 1, _MIN_EXCERPT_WORDS)
    return excerpt if excerpt < longest_text else None


def _form_dropout(_: Config, data: Summary) -> bool:
    """Syllables are not learned without it. It costs accuracy on entities, and on little data."""
    is_large_treebank = data.has_joint_tags and data.words.total() >= _FORM_DROPOUT_WORDS
    return is_large_treebank or any(" " in word for word in data.words)


def _refit_up_to(examples: int) -> DataDefault:
    """Past this many examples, the few that were held out add too little."""
    return DataDefault(
        f"true up to {examples:,} examples", lambda _, data: data.examples <= examples
    )


def _size_by_labels(usual: int, sizes_over: dict[int, int]) -> DataDefault:
    """Make a size that changes past each number of labels in `sizes_over`, in rising order."""

    def size(_: Config, data: Summary) -> int:
        chosen = usual
        for labels, size_over in sizes_over.items():
            if len(data.labels) > labels:
                chosen = size_over
        return chosen

    steps = [f"{size_over} over {labels} labels" for labels, size_over in sizes_over.items()]
    return DataDefault("; ".join([str(usual), *steps]), size)


def _usual_teacher_copies(_: Config, data: Summary) -> int:
    return round_within(_STUDENT_EXAMPLES / data.examples, 1, 20)


def _student_examples(config: Config, data: Summary) -> int:
    copies = config.teacher_copies
    if copies is None:
        copies = _usual_teacher_copies(config, data)
    return data.examples * (1 + copies) + data.unlabelled


def _student_defaults(largest_batch: int) -> Defaults:
    def batch_size(config: Config, data: Summary) -> int:
        size = _student_examples(config, data) // _MIN_STUDENT_BATCHES
        return round_within(size, 16, largest_batch)

    def epochs(config: Config, data: Summary) -> int:
        steps = steps_per_epoch(config, _student_examples(config, data))
        return round_within(_STUDENT_STEPS / steps, 3, 20)

    return {
        "teacher_copies": DataDefault(
            f"1 to 20, to make about {_STUDENT_EXAMPLES:,}", _usual_teacher_copies
        ),
        "batch_size": DataDefault(f"16 to {largest_batch}", batch_size),
        "epochs": DataDefault(f"3 to 20, to make about {_STUDENT_STEPS:,} steps", epochs),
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
    task = "classify"
    architectures = TEXT_ARCHITECTURES
    setting_groups = (
        VectorSettings,
        SpellingSettings,
        ConvolutionSettings,
        NgramVoteSettings,
        ExcerptSettings,
        TeacherSettings,
        NoveltySettings,
    )
    defaults = {
        "vectors": LateDefault("an English or a multilingual table"),
        "width": _size_by_labels(64, {_FEW_LABELS: 128, _MANY_LABELS: 64}),
        "primary_capsules": _size_by_labels(4, {_FEW_LABELS: 8}),
        "primary_dimensions": _size_by_labels(16, {_FEW_LABELS: 8}),
        "class_dimensions": _size_by_labels(8, {_MANY_LABELS: 4}),
        # With few labels a second pass gains nothing, and takes a fifth of prediction's time.
        "routing_iterations": _size_by_labels(1, {_FEW_LABELS: 2, _MANY_LABELS: 1}),
        "batch_size": DataDefault("16; 32 from 1,000 texts; 64 from 3,000", _classifier_batch_size),
        "epochs": _epochs(_CLASSIFIER_WORDS, fewest=3, most=10),
        "excerpt_words": DataDefault(
            f"whole texts; from {_MIN_EXCERPT_WORDS} where a fit would read over "
            f"{_CLASSIFIER_WORDS:,} words",
            _excerpt_words,
        ),
        "holdout": holdout_default(0.1, most_examples=2000),
        "refit": _refit_up_to(50_000),
        "scored_examples": scored_examples_default(0),
    }
    student_defaults = {
        **_student_defaults(largest_batch=128),
        # On frozen vectors alone, a student cannot take in what its teacher knows of each word.
        "spelling": True,
        # One pass for few labels is untried with a teacher.
        "routing_iterations": _size_by_labels(2, {_MANY_LABELS: 1}),
        "dropout": 0.15,
        "word_dropout": 0.05,
        "learning_rate": 0.005,
    }


class FastTagger(_Fast):
    task = "tag"
    architectures = WORD_ARCHITECTURES
    setting_groups = (VectorSettings, SpellingSettings, ConvolutionSettings, TeacherSettings)
    learns_spelling = True
    tags_with_parser = True
    stops_by_loss = True
    defaults = {
        "vectors": "none",
        "dilations": (1, 1),
        "width": 128,
        "ngram_votes": False,
        "learning_rate": 0.005,
        "word_dropout": 0.0,
        "form_dropout": DataDefault(
            f"true for several columns from {_FORM_DROPOUT_WORDS:,} words, or if a word holds a "
            "space",
            _form_dropout,
        ),
        "syllables": True,
        "label_smoothing": 0.05,
        "batch_size": DataDefault(
            "16; 32 from 100,000 words", lambda _, data: 16 if data.words.total() < 100_000 else 32
        ),
        "epochs": _epochs(_TAGGER_WORDS, fewest=8, most=25),
        "holdout": holdout_default(0.1, most_examples=250),
        "refit": _refit_up_to(20_000),
        "scored_examples": DataDefault(
            f"as many as hold {_SCORED_WORDS} words",
            lambda _, data: math.ceil(_SCORED_WORDS * data.examples / data.words.total()),
        ),
    }
    student_defaults = _student_defaults(largest_batch=32)
