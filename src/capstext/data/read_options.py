"""The options that say how to read data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from capstext.config import Task
from capstext.data.labels import Label
from capstext.data.values import plain
from capstext.errors import CapstextError

# A model of numbers reads whole texts as a classifier does, so within capstext that is its task.
UsersTask = Literal["classify", "regress", "tag"]
_MEANINGS: dict[str | None, tuple[Task | None, bool | None]] = {
    None: (None, None),
    "classify": ("classify", False),
    "regress": ("classify", True),
    "tag": ("tag", False),
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What the user said about the data; the readers work out whatever is left unset."""

    task: Task | None = None
    text_columns: tuple[str, ...] = ()
    feature_columns: tuple[str, ...] = ()
    label_column: str | None = None
    other_label_columns: tuple[str, ...] = ()  # of further targets, each of which is read by itself
    numbers: bool | None = None  # whether the labels are numbers to estimate; None lets them show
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
    has_ratings: bool = False  # never the user's: whether a model's numbers are a few whole ones
    reads_rows: bool = False  # never the user's: whether a model needs each of its columns
    targets: tuple["ReadOptions", ...] = ()  # never the user's: the hints of each of several

    @property
    def label_columns(self) -> tuple[str, ...]:
        return (self.label_column, *self.other_label_columns) if self.label_column else ()

    def of_target(self, name: str) -> Self:
        """Return the options that read one of the label columns."""
        others = tuple(other for other in self.label_columns if other != name)
        return replace(self, label_column=name, other_label_columns=others)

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
    feature_column: str | int | Iterable[str | int] | None = None,
) -> ReadOptions:
    """Gather the options as a user passes them, in Python or as flags."""
    if task not in _MEANINGS:
        raise CapstextError(f"The task must be classify, regress or tag, not {task!r}.")
    unit_task, numbers = _MEANINGS[task]
    labels = _names(label_column)
    features = _names(feature_column)
    tags = [name.strip() for names in _names(tag_column) for name in names.split(",")]
    for flag, names in (
        ("--label-column", labels),
        ("--feature-column", features),
        ("--tag-column", tags),
    ):
        if len({name.casefold() for name in names}) < len(names):
            raise CapstextError(f"{flag} names a column twice.")
    if (tags or task == "tag") and len(labels) > 1:
        raise CapstextError(
            "A tagger learns several columns with --tag-column, not --label-column."
        )
    if tags and numbers:
        raise CapstextError(
            "--task regress is for whole texts. Name its column with --label-column."
        )
    return ReadOptions(
        task=unit_task,
        numbers=numbers,
        text_columns=_names(text_column),
        feature_columns=features,
        label_column=labels[0] if labels else None,
        other_label_columns=labels[1:],
        tag_column=tags[0] if tags else None,
        more_tag_columns=tuple(tags[1:]),
        label_separator="\t" if label_separator == "\\t" else label_separator,
        weight_column=None if weight_column is None else str(weight_column),
        sheet=None if sheet is None else str(sheet),
        encoding=encoding,
        input_format=str(input_format).strip().lower().replace("_", "-") if input_format else None,
    )


def _names(given: str | int | Iterable[str | int] | None) -> tuple[str, ...]:
    names = plain(given)
    if names is None:
        return ()
    if isinstance(names, str) or not isinstance(names, Iterable):
        return (str(names),)
    return tuple(map(str, names))
