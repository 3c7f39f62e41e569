"""Training."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field, field_validator

from capstext.config.group import OnInit, SettingGroup, Share

_Weight = Annotated[float, Field(gt=0)]


class OptimiserSettings(SettingGroup):
    """How long and how fast the network learns."""

    epochs: Annotated[int | None, OnInit.AFRESH] = Field(
        default=None, ge=1, description="Passes over the training data."
    )
    patience: int = Field(
        default=0,
        ge=0,
        description="Epochs without a gain on dev data before the best one is kept; 0 never "
        "stops early.",
    )
    two_phase: Annotated[bool, OnInit.AFRESH] = Field(
        default=False,
        description="Whether to train, restart the routing matrices alone, and train again.",
    )
    batch_size: Annotated[int | None, OnInit.AFRESH] = Field(
        default=None,
        ge=1,
        description="Texts or sentences in an average batch; for the paper's tagger, words.",
    )
    learning_rate: float = Field(default=0.003, gt=0, description="AdamW's peak learning rate.")
    weight_decay: float = Field(default=0.05, ge=0, description="AdamW's weight decay.")
    compile: Annotated[bool, OnInit.AFRESH] = Field(
        default=False,
        description="Whether to pass the encoder and the head to torch.compile, which is meant "
        "for GPUs.",
    )


class LossSettings(SettingGroup):
    """What the network is to learn of each label."""

    label_smoothing: Share = Field(
        default=0.0, description="The share of each target that is spread over all the labels."
    )
    class_weights: Literal["balanced"] | dict[str, _Weight] | None = Field(
        default=None,
        description="What an error on each label costs: balanced, or weights such as spam:3,ham:1.",
    )
    favour_rare_labels: bool = Field(
        default=False,
        description="Whether uneven labels are chosen for the best macro F1, and not for accuracy. "
        "auto sets it, unless rows or labels have weights.",
    )
    fade_labels: Annotated[bool, OnInit.AFRESH] = Field(
        default=False,
        description="Whether --init may go on with data that lacks some of the model's labels, "
        "which then fade.",
    )

    @field_validator("class_weights", mode="before")
    @classmethod
    def _read_weights(cls, value: object) -> object:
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


class ExcerptSettings(SettingGroup):
    """How long texts are shortened for training."""

    excerpt_words: int | None = Field(
        default=None,
        ge=1,
        description="Each epoch reads at most this many words of a text, from a random place.",
    )
