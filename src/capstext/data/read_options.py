"""The options that say how to read data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeGuard, get_args

from capstext.config import Task
from capstext.data.labels import Label
from capstext.data.values import plain
from capstext.errors import CapstextError


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What the user said about the data; the readers work out whatever is left unset."""

    task: Task | None = None
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    tag_column: str | None = None
    more_tag_columns: tuple[str, ...] = ()  # their values join the tag, after spaces
    label_separator: str | None = None
    weight_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    input_format: str | None = None
    label_set: tuple[Label, ...] = ()  # never the user's: every label, if a text has a set of them
    control_type: str | None = None  # never the user's: how Label Studio asked for the labels
    parses: bool = False  # never the user's: whether a treebank's trees are read beside its tags

    @property
    def tag_columns(self) -> tuple[str, ...]:
        return (self.tag_column, *self.more_tag_columns) if self.tag_column else ()

    @property
    def wants_all_columns(self) -> bool:
        return [name.casefold() for name in self.tag_columns] == ["all"]

    def with_tag_columns(self, names: Sequence[str]) -> Self:
        return replace(self, tag_column=next(iter(names), None), more_tag_columns=tuple(names[1:]))


def read_options(
    task: str | None,
    text_column: str | int | Iterable[str | int] | None,
    label_column: str | int | Iterable[str | int] | None,
    tag_column: str | int | Iterable[str | int] | None,
    sheet: str | int | None,
    encoding: str | None,
    label_separator: str | None = None,
    weight_column: str | int | None = None,
    input_format: str | None = None,
) -> ReadOptions:
    """Gather the options as a user passes them, in Python or as flags."""
    if not _is_task(task):
        raise CapstextError(f"The task must be classify or tag, not {task!r}.")
    labels = _names(label_column)
    if len(labels) > 1:
        raise CapstextError(
            f"A model learns one column of labels, but --label-column names {len(labels)}: "
            f"{', '.join(labels)}. Train a model for each. If each column says whether one label "
            f"applies, give them as one name: {','.join(labels)}."
        )
    tags = [name.strip() for names in _names(tag_column) for name in names.split(",")]
    if len({name.casefold() for name in tags}) < len(tags):
        raise CapstextError("--tag-column names a column twice.")
    return ReadOptions(
        task=task,
        text_columns=_names(text_column),
        label_column=labels[0] if labels else None,
        tag_column=tags[0] if tags else None,
        more_tag_columns=tuple(tags[1:]),
        label_separator="\t" if label_separator == "\\t" else label_separator,
        weight_column=None if weight_column is None else str(weight_column),
        sheet=None if sheet is None else str(sheet),
        encoding=encoding,
        input_format=str(input_format).strip().lower().replace("_", "-") if input_format else None,
    )


def _is_task(name: str | None) -> TypeGuard[Task | None]:
    return name is None or name in get_args(Task)


def _names(given: str | int | Iterable[str | int] | None) -> tuple[str, ...]:
    names = plain(given)
    if names is None:
        return ()
    if isinstance(names, str) or not isinstance(names, Iterable):
        return (str(names),)
    return tuple(map(str, names))
