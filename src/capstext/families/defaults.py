"""The tables in which a family gives its defaults."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from capstext.config import Config
from capstext.data.summary import Summary

FEW_EXAMPLES = 2000
_HOLDOUT_OF_FEW = 0.2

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


def round_within(value: float, lowest: int, highest: int) -> int:
    return min(max(round(value), lowest), highest)


def steps_per_epoch(config: Config, examples: int) -> int:
    assert config.batch_size
    return math.ceil(examples / config.batch_size)
