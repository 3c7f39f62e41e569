"""The kind of model."""

from typing import Annotated

from pydantic import Field

from capstext.config.group import OnInit, SettingGroup


class GeneralSettings(SettingGroup):
    """What every run chooses first."""

    preset: Annotated[str, OnInit.FIXED] = Field(
        default="fast",
        description="The family of models, or auto for one that joins fast to few-shot.",
    )
    arch: Annotated[str, OnInit.FIXED] = Field(
        default="capsule",
        description="The network: capsule, or for comparison cnn, lstm, mean or attention.",
    )
    seed: int = Field(default=0, ge=0, lt=2**32, description="The random seed.")
