"""The settings that follow the size of the data."""

import math

from capstext.config import Config, Task

# Words read in one fit. About this many fill the minute on two cores.
_WORD_BUDGET: dict[Task, int] = {"classify": 1_400_000, "tag": 750_000}
_EPOCH_RANGE: dict[Task, tuple[int, int]] = {"classify": (3, 10), "tag": (8, 25)}
# Up to this many, the narrow classifier is as accurate as the wide one, and twice as fast.
_FEW_LABELS = 10
_FEWEST_STEPS, _MOST_EPOCHS = 300, 300
# Past this many examples, the few that are held out add too little to be worth a second fit.
_MOST_REFITTED: dict[Task, int] = {"classify": 50_000, "tag": 20_000}
_MOST_HELD_OUT: dict[Task, int] = {"classify": 2_000, "tag": 250}


def sized_to_data(config: Config, task: Task, *, examples: int, words: int, labels: int) -> Config:
    """Fill in these settings, unless the user chose them."""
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
        "holdout": min(0.2 if examples < 2000 else 0.1, _MOST_HELD_OUT[task] / examples),
        "refit": examples <= _MOST_REFITTED[task],
    }
    if task == "classify" and labels > _FEW_LABELS:
        defaults |= {"width": 128, "primary_capsules": 8, "primary_dimensions": 8}
    chosen = config.model_dump(exclude_unset=True, exclude_none=True)
    unset = {name: value for name, value in defaults.items() if name not in chosen}
    return config.model_copy(update=unset)
