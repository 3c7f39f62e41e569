"""What the groups of settings are made of."""

from enum import Enum, auto
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field

from capstext.config.record import Record


class SettingGroup(Record):
    """The settings of one part. A family takes or refuses a group as a whole.

    A setting's description is shown in `--help` and in the docs. Its default holds unless a
    family's table gives another.
    """

    # Only `Config` validates, so building a validator for each group would just slow the start.
    model_config = ConfigDict(extra="forbid", defer_build=True)


Groups = tuple[type[SettingGroup], ...]


def names_in(*groups: type[SettingGroup]) -> frozenset[str]:
    """Return the names of these groups' settings."""
    return frozenset(name for group in groups for name in group.model_fields)


class OnInit(Enum):
    """What `--init` does with a setting. An unmarked one keeps the saved value unless given."""

    FIXED = auto()  # it shapes the weights, so neither the user nor a default may change it
    AFRESH = auto()  # it belongs to one run or its data, so the saved value is dropped


def _read_list(value: object) -> object:
    """Accept `1,2` and `[1, 2]` as typed after --set."""
    if not isinstance(value, str | int):
        return value
    items = str(value).strip("[]()").replace(",", " ").split()
    return [item.strip('"') for item in items]


COMMA_LIST = BeforeValidator(_read_list)

Size = Annotated[int, Field(ge=1, le=1024)]
Share = Annotated[float, Field(ge=0, lt=1)]
