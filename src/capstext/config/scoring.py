"""Held-out scores."""

from typing import Annotated

from pydantic import Field

from capstext.config.group import OnInit, SettingGroup, Share


class ScoringSettings(SettingGroup):
    """How examples are held out of the training data, where there is no dev data."""

    holdout: Annotated[Share | None, OnInit.AFRESH] = Field(
        default=None,
        description="The share of the data that is held out for scores and calibration; 0 skips "
        "both.",
    )
    refit: Annotated[bool | None, OnInit.AFRESH] = Field(
        default=None,
        description="Whether a second fit, the one saved, learns from the held-out rows too.",
    )
    scored_examples: Annotated[int, OnInit.AFRESH] = Field(
        default=0,
        ge=0,
        description="With refit, other shares of the data are held out in turn until this many "
        "are scored.",
    )
