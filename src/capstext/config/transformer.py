"""The pretrained transformer."""

from typing import Annotated

from pydantic import Field

from capstext.config.group import OnInit, SettingGroup


class EncoderSettings(SettingGroup):
    """The transformer that gives each word a state in its context."""

    encoder: Annotated[str | None, OnInit.FIXED] = Field(
        default=None,
        min_length=1,
        description="The transformer: OWNER/NAME[@REVISION] or a folder; for few-shot also a,b, "
        "or large.",
    )


class FineTuningSettings(SettingGroup):
    """How the transformer's own weights are trained."""

    freeze_encoder: bool = Field(
        default=False, description="Whether to train only the layers above the transformer."
    )
    encoder_learning_rate: float | None = Field(
        default=None, gt=0, description="The transformer's own peak learning rate."
    )
