"""What Python callers get where the command prints a JSON object."""

from typing import Any


class Entry(dict[str, Any]):
    """A dictionary whose keys are also attributes, so `json` and data frames take it as it is.

    Examples:
        >>> import capstext
        >>> model = capstext.load("messages")
        >>> (prediction,) = model.annotate(["I forgot my password"])
        >>> prediction.label, prediction["label"]
        ('account', 'account')
    """

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"There is no field {name!r}, only {', '.join(self)}.")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


def as_entries(value: object) -> Any:
    """Turn the dictionaries of JSON-like data into entries, at any depth."""
    if isinstance(value, dict):
        return Entry({key: as_entries(item) for key, item in value.items()})
    if isinstance(value, list):
        return list(map(as_entries, value))
    return value
