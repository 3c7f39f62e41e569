"""What Python callers get where the command prints a JSON object."""

from typing import Any

from capstext.errors import nearest_name
from capstext.text.html_tables import html_block, html_table
from capstext.text.printable import some_of

_LISTED_ENTRIES = 10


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
            # Other libraries probe for private names, and must not pay for a search each time.
            advice = "" if name.startswith("_") else nearest_name(name, self)
            fields = some_of(list(self), 30)
            raise AttributeError(f"There is no field {name!r}, only {fields}.{advice}")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(key for key in self if isinstance(key, str))]

    def to_dict(self) -> dict[str, Any]:
        """Return a copy that is made of plain dictionaries and lists."""
        return {key: _as_plain(value) for key, value in self.items()}

    def _repr_html_(self) -> str:
        if self and all(isinstance(value, Entry) for value in self.values()):  # such as per_label
            keys = list(dict.fromkeys(key for value in self.values() for key in value))
            rows = [[name, *map(value.get, keys)] for name, value in self.items()]
            return html_block([html_table(["", *map(str, keys)], rows)])
        return html_block([html_table(["Field", "Value"], list(self.items()))])


class Entries(list[Entry]):
    """A list that a notebook shows as a table, and whose repr stays short."""

    def __repr__(self) -> str:
        shown = list(map(repr, self[:_LISTED_ENTRIES]))
        if len(self) > _LISTED_ENTRIES:
            shown.append(f"... and {len(self) - _LISTED_ENTRIES:,} more")
        return f"[{', '.join(shown)}]"

    def _repr_html_(self) -> str:
        return html_block([entries_table(self)])


def entries_table(entries: list[Entry]) -> str:
    """Lay entries out in HTML, with a column for each key."""
    keys = list(dict.fromkeys(key for entry in entries for key in entry))
    return html_table(keys, [list(map(entry.get, keys)) for entry in entries])


def as_entries(value: object) -> Any:
    """Turn the dictionaries of JSON-like data into entries, at any depth."""
    if isinstance(value, dict):
        return Entry({key: as_entries(item) for key, item in value.items()})
    if isinstance(value, list):
        return list(map(as_entries, value))
    return value


def _as_plain(value: object) -> object:
    if isinstance(value, Entry):
        return value.to_dict()
    return list(map(_as_plain, value)) if isinstance(value, list) else value
