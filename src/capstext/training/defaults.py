"""The settings that follow the size of the data."""

import math
from collections.abc import Sized
from typing import Any

import numpy as np

from capstext.config import Config, Task
from capstext.errors import CapstextError
from capstext.training.summary import Summary

# Words read in one fit. About this many fill the minute on two cores.
_WORD_BUDGET: dict[Task, int] = {"classify": 1_400_000, "tag": 750_000}
_EPOCH_RANGE: dict[Task, tuple[int, int]] = {"classify": (3, 10), "tag": (8, 25)}
# Up to this many, the classifier is narrow, which halves the time that it takes.
_FEW_LABELS = 10
_MIN_STEPS, _MAX_EPOCHS = 300, 300
# Past this many examples, the few that are held out add too little to be worth a second fit.
_MAX_REFITTED: dict[Task, int] = {"classify": 50_000, "tag": 20_000}
_MAX_HELD_OUT: dict[Task, int] = {"classify": 2_000, "tag": 250}

_FEW_EXAMPLES = 2000
_FINE_TUNING_WORDS = 160_000
_FINE_TUNING_STEPS, _STEPS_PER_LABEL, _MAX_COUNTED_LABELS = 750, 15, 100
_MAX_FINE_TUNING_EPOCHS, _FROZEN_FACTOR = 12, 3
# Words read in all fits. A base-sized encoder gets through this many in 20 minutes on two cores.
_LARGER_ENCODER_WORDS = 300_000

_VARIATIONS, _MAX_TEACHER_COPIES = 120_000, 20
_STUDENT_STEPS, _MAX_STUDENT_EPOCHS, _MIN_STUDENT_BATCHES = 13_000, 20, 200
# On frozen vectors alone, a student cannot take in what its teacher knows of each word.
_STUDENT_CLASSIFIER = {
    "spelling": True,
    "dropout": 0.15,
    "word_dropout": 0.05,
    "learning_rate": 0.005,
}

# Fentaw and Kim's short sets average at most 10 words, and their long ones at least 19.
_LONG_SENTENCE_WORDS = 15
_NEVER_CUT_WORDS, _MAX_WORDS = 64, 256
_CNN_STEPS = 2500


def sized_to_data(config: Config, data: Summary, unlabelled: Sized | None = None) -> Config:
    """Fill in these settings, unless the user chose them. With a teacher, give `unlabelled`."""
    task, examples = data.task, len(data.lengths)
    by_preset = {"fast": _fast_defaults, "accurate": _accurate_defaults, "paper": _paper_defaults}
    defaults = by_preset[config.preset](config, data)
    if unlabelled is not None:
        defaults |= _student_defaults(config, data, len(unlabelled))
    holdout = defaults.get("holdout", 0.2 if examples < _FEW_EXAMPLES else 0.1)
    defaults["holdout"] = min(holdout, _MAX_HELD_OUT[task] / examples)
    chosen = config.model_dump(exclude_unset=True, exclude_none=True)
    unset = {name: value for name, value in defaults.items() if name not in chosen}
    config = config.model_copy(update=unset)
    if config.preset == "paper" and task == "classify":
        config = _with_branches(config, data)
    if config.preset == "paper" and config.vectors == "none":
        config = config.model_copy(update={"learn_vectors": True})
    return config


def affords_larger_encoder(data: Summary) -> bool:
    """Judged by the data alone, so that trying other settings does not change the encoder."""
    usual = _accurate_defaults(Config.model_validate({}), data)
    passes: int = usual["epochs"] * (2 if usual["refit"] else 1)
    return passes * data.words.total() <= _LARGER_ENCODER_WORDS


def _fast_defaults(config: Config, data: Summary) -> dict[str, Any]:
    task, examples, words = data.task, len(data.lengths), data.words.total()
    if task == "tag":
        batch_size = 16 if words < 100_000 else 32
    else:
        batch_size = 16 if examples < 1000 else 32 if examples < 3000 else 64
    steps_per_epoch = math.ceil(examples / (config.batch_size or batch_size))
    fewest, most = _EPOCH_RANGE[task]
    epochs = min(max(round(_WORD_BUDGET[task] / words), fewest), most)
    defaults = {
        "batch_size": batch_size,
        "epochs": max(epochs, min(math.ceil(_MIN_STEPS / steps_per_epoch), _MAX_EPOCHS)),
        "refit": examples <= _MAX_REFITTED[task],
    }
    if task == "classify" and len(data.labels) > _FEW_LABELS:
        defaults |= {"width": 128, "primary_capsules": 8, "primary_dimensions": 8}
    return defaults


def _student_defaults(config: Config, data: Summary, unlabelled: int) -> dict[str, Any]:
    examples = len(data.lengths)
    usual = min(max(round(_VARIATIONS / examples), 1), _MAX_TEACHER_COPIES)
    copies = usual if config.teacher_copies is None else config.teacher_copies
    lessons = examples * (1 + copies) + unlabelled
    batch_size = min(
        max(lessons // _MIN_STUDENT_BATCHES, 16), 128 if data.task == "classify" else 32
    )
    steps_per_epoch = math.ceil(lessons / (config.batch_size or batch_size))
    epochs = min(max(round(_STUDENT_STEPS / steps_per_epoch), 3), _MAX_STUDENT_EPOCHS)
    defaults = {"teacher_copies": copies, "batch_size": batch_size, "epochs": epochs}
    return defaults | (_STUDENT_CLASSIFIER if data.task == "classify" else {})


def _accurate_defaults(config: Config, data: Summary) -> dict[str, Any]:
    examples = len(data.lengths)
    is_small = examples < _FEW_EXAMPLES
    if data.task == "tag":
        batch_size = 8 if data.words.total() < 10_000 else 16
        wanted = _FINE_TUNING_WORDS / data.words.total()
    else:
        batch_size = 16 if is_small else 32
        # Each label needs some steps of its own before the encoder tells it from the rest.
        steps = _FINE_TUNING_STEPS + _STEPS_PER_LABEL * min(len(data.labels), _MAX_COUNTED_LABELS)
        wanted = steps / math.ceil(examples / (config.batch_size or batch_size))
    epochs = min(max(round(wanted), 2), _MAX_FINE_TUNING_EPOCHS)
    return {
        "batch_size": batch_size,
        "epochs": epochs * (_FROZEN_FACTOR if config.freeze_encoder else 1),
        "refit": is_small,
        "holdout": 0.2 if is_small else 0.05,
    }


def _paper_defaults(config: Config, data: Summary) -> dict[str, Any]:
    if data.task == "tag":
        return {}
    assert config.batch_size
    texts = len(data.lengths) * (1 + (config.augment != "none") * config.augment_copies)
    is_long = data.lengths.mean() >= _LONG_SENTENCE_WORDS
    return {
        "kernel_widths": (7, 8, 9, 10) if is_long else (3, 4, 5, 6),
        "epochs": math.ceil(_CNN_STEPS / math.ceil(texts / config.batch_size)),
    }


def _with_branches(config: Config, data: Summary) -> Config:
    """Make the kernel widths as many as the branches, and choose the texts' fixed length."""
    assert config.kernel_widths
    last = config.kernel_widths[-1]
    count = config.branches or len(config.kernel_widths)
    widths = (*config.kernel_widths, *range(last + 1, last + count))[:count]
    # A few very long texts are cut, rather than setting the length of all.
    usual = max(3 * int(np.percentile(data.lengths, 95)), _NEVER_CUT_WORDS)
    longest = min(int(data.lengths.max()), usual, _MAX_WORDS)
    length = config.max_length or max(longest, *widths)
    if config.arch != "lstm" and length < max(widths):
        raise CapstextError(f"max_length must be at least the widest kernel, {max(widths)}.")
    update = {"kernel_widths": widths, "branches": count, "max_length": length}
    return config.model_copy(update=update)
