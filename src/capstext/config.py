"""The one validated schema behind Python keywords, TOML files, flags and saved models."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from capstext.errors import CapstextError

Task = Literal["classify", "tag"]

_Size = Annotated[int, Field(ge=1, le=1024)]
_Share = Annotated[float, Field(ge=0, lt=1)]


class Config(BaseModel):
    """Everything that shapes a model. Training adapts some defaults to the task and the data."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    preset: Literal["fast"] = "fast"
    arch: Literal["capsule", "cnn", "lstm"] = "capsule"
    vectors: str | None = Field(None, min_length=1)
    extra_words: int = Field(30_000, ge=0)
    seed: int = Field(0, ge=0, lt=2**32)

    width: _Size = 64
    dilations: tuple[Annotated[int, Field(ge=1, le=16)], ...] = Field((1, 2), max_length=8)
    lstm_size: _Size = 64
    primary_capsules: _Size = 4
    primary_dimensions: _Size = 16
    class_dimensions: _Size = 8
    routing_iterations: int = Field(2, ge=1, le=10)
    ngram_votes: bool = True

    epochs: int | None = Field(None, ge=1)
    batch_size: int | None = Field(None, ge=1)
    learning_rate: float = Field(0.003, gt=0)
    weight_decay: float = Field(0.05, ge=0)
    dropout: _Share = 0.3
    word_dropout: _Share = 0.1
    label_smoothing: _Share = 0.0
    holdout: _Share | None = None
    refit: bool | None = None
    compile: bool = False

    @field_validator("dilations", mode="before")
    @classmethod
    def _read_list(cls, value: Any) -> Any:
        """Accept `1,2` and `[1, 2]` as typed after --set."""
        if isinstance(value, str | int):
            return str(value).strip("[]()").replace(",", " ").split()
        return value

    @classmethod
    def create(cls, task: Task, settings: Mapping[str, Any]) -> Self:
        """The task's defaults, overridden by the user's settings."""
        try:
            config = cls.model_validate({**_TASK_DEFAULTS[task], **settings})
        except ValidationError as error:
            raise CapstextError(" ".join(map(_explain, error.errors()))) from None
        if task == "tag" and config.ngram_votes:
            raise CapstextError("ngram_votes is a setting of the classifier. Leave it out.")
        return config


_TASK_DEFAULTS: dict[Task, dict[str, Any]] = {
    "classify": {},
    "tag": {
        "vectors": "none",
        "dilations": (1, 1),
        "width": 128,
        "ngram_votes": False,
        "learning_rate": 0.005,
        "word_dropout": 0.0,
        "label_smoothing": 0.05,
    },
}


def _explain(error: Mapping[str, Any]) -> str:
    key = error["loc"][0]
    if error["type"] == "extra_forbidden":
        return f"There is no setting {key!r}. The settings are {', '.join(Config.model_fields)}."
    return f"{key} cannot be {error['input']!r}: {error['msg'][0].lower()}{error['msg'][1:]}."
