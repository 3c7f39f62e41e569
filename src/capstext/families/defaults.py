"""The tables in which a family gives its defaults."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from capstext.config import Config
from capstext.data.summary import Summary
from capstext.storage.manifest import UNEVEN_RATIO

FEW_EXAMPLES = 2000
_HOLDOUT_OF_FEW = 0.2
_SCORED_NUMBERS = 1000  # the ends of their intervals rest on a twentieth of these each
_SCORED_OF_RARE = 30
_MAX_SCORED_FOR_RARE = 1500

SettingValue = bool | int | float | str | tuple[int, ...] | None


@dataclass(frozen=True)
class DataDefault:
    """A default that follows the data, and perhaps the settings that come before it."""

    description: str  # for the docs
    compute: Callable[[Config, Summary], SettingValue]


@dataclass(frozen=True)
class LateDefault:
    """A default that the table only describes. The family's `resolve` or `load` settles it."""

    description: str


Default = SettingValue | DataDefault | LateDefault
Defaults = Mapping[str, Default]  # by the setting's name; they are applied in this order


def fixed_defaults(table: Defaults) -> dict[str, SettingValue]:
    """Return the defaults that are known before the data is."""
    return {
        name: default
        for name, default in table.items()
        if not isinstance(default, DataDefault | LateDefault)
    }


def holdout_default(usual_share: float, most_examples: int) -> DataDefault:
    def share(_: Config, data: Summary) -> float:
        wanted = _HOLDOUT_OF_FEW if data.examples < FEW_EXAMPLES else usual_share
        return min(wanted, most_examples / data.examples)

    return DataDefault(
        f"{usual_share}; {_HOLDOUT_OF_FEW} under {FEW_EXAMPLES:,} examples; "
        f"at most {most_examples:,} examples",
        share,
    )


def scored_examples_default(usual: int) -> DataDefault:
    """Hold out enough texts that the rare labels' cut rests on more than a few."""

    def count(config: Config, data: Summary) -> int:
        if data.has_numbers:
            return _SCORED_NUMBERS
        commonest = max(data.labels.values())
        rare = sum(each for each in data.labels.values() if UNEVEN_RATIO * each <= commonest)
        has_one_label_each = data.labels.total() == data.examples
        if not (config.favour_rare_labels and rare and has_one_label_each):
            return usual
        return round_within(_SCORED_OF_RARE * data.examples / rare, usual, _MAX_SCORED_FOR_RARE)

    return DataDefault(
        f"{usual}; with favour_rare_labels up to {_MAX_SCORED_FOR_RARE:,}, to hold "
        f"{_SCORED_OF_RARE} of the rare labels' texts; {_SCORED_NUMBERS:,} for numbers",
        count,
    )


def round_within(value: float, lowest: int, highest: int) -> int:
    return min(max(round(value), lowest), highest)


def steps_per_epoch(config: Config, examples: int) -> int:
    assert config.batch_size
    return math.ceil(examples / config.batch_size)
