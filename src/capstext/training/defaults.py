"""The settings that follow the size of the data."""

import math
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
_FEWEST_STEPS, _MOST_EPOCHS = 300, 300
# Past this many examples, the few that are held out add too little to be worth a second fit.
_MOST_REFITTED: dict[Task, int] = {"classify": 50_000, "tag": 20_000}
_MOST_HELD_OUT: dict[Task, int] = {"classify": 2_000, "tag": 250}

# Fentaw and Kim's short sets average at most 10 words, and their long ones at least 19.
_LONG_SENTENCE_WORDS = 15
_NEVER_CUT_WORDS, _MOST_WORDS = 64, 256
_CNN_STEPS = 2500


def sized_to_data(config: Config, data: Summary) -> Config:
    """Fill in these settings, unless the user chose them."""
    task, examples = data.task, len(data.lengths)
    defaults = (
        _paper_defaults(config, data) if config.preset == "paper" else _fast_defaults(config, data)
    )
    defaults["holdout"] = min(0.2 if examples < 2000 else 0.1, _MOST_HELD_OUT[task] / examples)
    chosen = config.model_dump(exclude_unset=True, exclude_none=True)
    unset = {name: value for name, value in defaults.items() if name not in chosen}
    config = config.model_copy(update=unset)
    if config.preset == "paper" and task == "classify":
        config = _with_branches(config, data)
    if config.preset == "paper" and config.vectors == "none":
        config = config.model_copy(update={"learn_vectors": True})
    return config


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
        "epochs": max(epochs, min(math.ceil(_FEWEST_STEPS / steps_per_epoch), _MOST_EPOCHS)),
        "refit": examples <= _MOST_REFITTED[task],
    }
    if task == "classify" and len(data.labels) > _FEW_LABELS:
        defaults |= {"width": 128, "primary_capsules": 8, "primary_dimensions": 8}
    return defaults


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
    longest = min(int(data.lengths.max()), usual, _MOST_WORDS)
    length = config.max_length or max(longest, *widths)
    if config.arch != "lstm" and length < max(widths):
        raise CapstextError(f"max_length must be at least the widest kernel, {max(widths)}.")
    update = {"kernel_widths": widths, "branches": count, "max_length": length}
    return config.model_copy(update=update)
