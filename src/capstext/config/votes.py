"""Votes beside the network."""

from typing import Annotated

from pydantic import Field

from capstext.config.group import OnInit, SettingGroup


class NgramVoteSettings(SettingGroup):
    """A linear model of n-grams, whose scores are added to the network's."""

    ngram_votes: Annotated[bool, OnInit.FIXED] = Field(
        default=True,
        description="Whether words, pairs and character n-grams vote too; false leaves the "
        "network alone.",
    )


class LinearVoteSettings(SettingGroup):
    """A linear model of a frozen encoder's states, whose scores are added to the network's."""

    linear_votes: Annotated[bool, OnInit.FIXED] = Field(
        default=False,
        description="Whether the mean of a text's word states votes too, helped by the labels' "
        "names.",
    )
    aligned_votes: Annotated[bool, OnInit.FIXED] = Field(
        default=False,
        description="Whether those votes weigh the encoder's layers, and a text's first words, by "
        "how well they tell the labels apart.",
    )
