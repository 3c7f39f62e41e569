"""How much of a model of several parts reads a text. It is chosen at prediction."""

from typing import Literal, get_args

from capstext.errors import CapstextError

Effort = Literal["quick", "balanced", "best"]

EFFORTS: tuple[Effort, ...] = get_args(Effort)
DEFAULT_EFFORT: Effort = "balanced"


def checked_effort(given: object) -> Effort:
    for effort in EFFORTS:
        if isinstance(given, str) and given == effort:
            return effort
    raise CapstextError(f"--effort takes quick, balanced or best, not {given!r}.")
