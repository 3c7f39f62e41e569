"""The one validated schema behind Python keywords, TOML files, flags and saved models."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

Task = Literal["classify", "tag"]

_Size = Annotated[int, Field(ge=1, le=1024)]
_Kernel = Annotated[int, Field(ge=1, le=32)]
_Share = Annotated[float, Field(ge=0, lt=1)]


class Config(BaseModel):
    """Everything that shapes a model. Training adapts some defaults to the task and the data."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    preset: Literal["fast", "accurate", "paper"] = "fast"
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
    spelling: bool | None = None

    encoder: str | None = Field(None, min_length=1)
    freeze_encoder: bool = False
    encoder_learning_rate: float | None = Field(None, gt=0)

    learn_vectors: bool = False
    kernel_widths: tuple[_Kernel, ...] | None = Field(None, min_length=1, max_length=8)
    branches: int | None = Field(None, ge=1, le=8)
    branch_capsules: bool = False
    depth: int = Field(3, ge=1, le=8)
    primary_width: _Kernel = 5
    routing_deviation: float = Field(0.01, gt=0)
    max_length: int | None = Field(None, ge=1, le=1024)
    window: int = Field(11, ge=1, le=65)
    warm_up_steps: int = Field(0, ge=0)

    epochs: int | None = Field(None, ge=1)
    patience: int = Field(0, ge=0)
    two_phase: bool = False
    batch_size: int | None = Field(None, ge=1)
    learning_rate: float = Field(0.003, gt=0)
    weight_decay: float = Field(0.05, ge=0)
    dropout: _Share = 0.3
    word_dropout: _Share = 0.1
    label_smoothing: _Share = 0.0
    class_weights: Literal["balanced"] | dict[str, Annotated[float, Field(gt=0)]] | None = None
    holdout: _Share | None = None
    refit: bool | None = None
    compile: bool = False

    augment: Literal["none", "neighbours", "wordnet"] = "none"
    augment_copies: int = Field(1, ge=1, le=20)
    augment_share: float = Field(0.1, gt=0, le=1)
    augment_choices: int = Field(5, ge=1, le=50)
    protected_words: tuple[str, ...] = ()
    wordnet: str | None = Field(None, min_length=1)
    teacher_copies: int | None = Field(None, ge=0, le=100)

    @field_validator("dilations", "kernel_widths", "protected_words", mode="before")
    @classmethod
    def _read_list(cls, value: Any) -> Any:
        """Accept `1,2` and `[1, 2]` as typed after --set."""
        if isinstance(value, str | int):
            items = str(value).strip("[]()").replace(",", " ").split()
            return [item.strip('"') for item in items]
        return value

    @field_validator("class_weights", mode="before")
    @classmethod
    def _read_weights(cls, value: Any) -> Any:
        """Accept `spam:3,ham:1` as typed after --set, and labels that are numbers."""
        if isinstance(value, Mapping):
            return {str(label): weight for label, weight in value.items()}
        if not isinstance(value, str) or value == "balanced":
            return value
        if value == "none":
            return None
        pairs = [item.rpartition(":") for item in value.split(",")]
        try:
            return {label.strip(): float(weight) for label, _, weight in pairs}
        except ValueError:
            raise ValueError("give balanced, or weights such as spam:3,ham:1") from None

    @property
    def uses_margin_loss(self) -> bool:
        return self.preset == "paper" and self.arch == "capsule"

    @property
    def window_positions(self) -> int:
        """What a paper tagger's unpadded convolutions leave of its window, for the head."""
        return self.window - self.depth * ((self.kernel_widths or (1,))[0] - 1)
