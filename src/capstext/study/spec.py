"""A study's TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from capstext.config import Task
from capstext.errors import CapstextError

Settings = dict[str, Any]  # as TOML gives them, before they are checked


class Leak(NamedTuple):
    """How a variant uses the test data on purpose."""

    epoch: bool  # whether it chooses the epoch
    copies: bool  # whether copies of it are trained on


NO_LEAK = Leak(epoch=False, copies=False)
LEAKS = {
    "epoch": Leak(epoch=True, copies=False),
    "copies": Leak(epoch=False, copies=True),
    "both": Leak(epoch=True, copies=True),
}
LABEL_VECTORS = "routing", "max", "mean", "attention"  # the poolings of `nn.induction`
_T = TypeVar("_T")
# One value stands for a list of one.
_AS_LIST = BeforeValidator(lambda given: given if isinstance(given, list) else [given])
_Values = Annotated[tuple[_T, ...], Field(min_length=1), _AS_LIST]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class DataEntry(_Strict):
    """A named data set, or with `train` the user's own files."""

    name: str = Field(min_length=1)
    train: str | None = None
    dev: str | None = None
    test: str | None = None
    settings: Settings = {}
    published: dict[str, float] = {}  # a system's accuracy in percent, to print beside ours
    task: Task | None = None
    text_column: str | int | tuple[str | int, ...] | None = None
    label_column: str | int | None = None
    tag_column: str | int | tuple[str | int, ...] | None = None
    label_separator: str | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    input_format: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_name(cls, given: object) -> object:
        if isinstance(given, str):
            return {"name": given}
        if isinstance(given, dict) and isinstance(given.get("train"), str):
            return {"name": given["train"]} | given
        if not isinstance(given, dict):
            raise ValueError(
                'give a name or a path in quotes, or a table such as {train = "a.csv"}'
            )
        return given


class Spec(_Strict):
    data: _Values[DataEntry]
    folds: int = Field(10, ge=2)
    fractions: _Values[Annotated[float, Field(gt=0, le=100)]] = (100,)
    subsets: Literal["random", "first"] = "random"
    seeds: _Values[Annotated[int, Field(ge=0, lt=2**32)]] = (1,)
    score_test: bool = True
    shuffle_words: bool = False
    mistype_words: bool = False
    rank_words: bool = False
    settings: Settings = {}
    grid: dict[str, _Values[object]] = {}
    variants: dict[str, Settings] = {}
    tune: dict[str, _Values[object]] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [entry.name for entry in self.data]
        lists = {"data": names, "fractions": self.fractions, "seeds": self.seeds}
        for key, values in (lists | self.grid | self.tune).items():
            if len(set(map(str, values))) < len(values):
                raise ValueError(f"{key} lists something twice")
        per_data_set = (entry.settings for entry in self.data)
        untuned = [self.settings, self.grid, *self.variants.values(), *per_data_set]
        keys = [key for table in (*untuned, self.tune) for key in table]
        if "seed" in keys:
            raise ValueError("give seeds above the first table, as in `seeds = [1, 2, 3]`")
        for key in keys:
            if key in Spec.model_fields:
                raise ValueError(f"{key} belongs above the first [table]")
        for key in self.tune:
            if any(key in table for table in untuned):
                raise ValueError(f"{key} is tuned, so leave it out of the other tables")
        for name, variant in self.variants.items():
            if "leak" in variant:
                self._check_leak(name, variant["leak"])
            if "label_vector" in variant:
                self._check_label_vector(variant["label_vector"])
        return self

    def _check_label_vector(self, pooling: object) -> None:
        if pooling not in LABEL_VECTORS:
            choices = ", ".join(LABEL_VECTORS)
            raise ValueError(f"label_vector cannot be {pooling!r}. Choose one of {choices}")
        if any("label_vector" not in each or "leak" in each for each in self.variants.values()):
            raise ValueError("give every variant a label_vector, and none a leak")
        for key in "shuffle_words", "mistype_words", "rank_words":
            if getattr(self, key):
                raise ValueError(f"{key} does not go with label_vector")

    def _check_leak(self, name: str, leak: object) -> None:
        if leak not in list(LEAKS):
            raise ValueError(f"leak cannot be {leak!r}. Choose one of {', '.join(LEAKS)}")
        if "leak" not in name.lower():  # the name goes into every table, plot and message
            raise ValueError(f'the variant {name} leaks test data, so its name must have "leak"')
        if not self.score_test:
            raise ValueError(f"the variant {name} leaks test data, so it needs score_test")


def read_spec(path: Path) -> Spec:
    try:
        return Spec.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(str(key) for key in first["loc"] if isinstance(key, str))
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            keys = (DataEntry if len(first["loc"]) > 1 else Spec).model_fields
            cause = f"there is no such key. The keys are {', '.join(keys)}"
        elif first["type"] == "too_short":
            cause = "the list is empty"
        raise CapstextError(f"{path}: {where + ': ' if where else ''}{cause}.") from None
    except (OSError, ValueError) as error:
        raise CapstextError(f"Cannot read the study {path} as a TOML file: {error}.") from error
