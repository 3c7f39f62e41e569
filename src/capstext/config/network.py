"""The network."""

from typing import Annotated

from pydantic import Field

from capstext.config.group import COMMA_LIST, OnInit, SettingGroup, Share, Size

_Dilation = Annotated[int, Field(ge=1, le=16)]


class NetworkSettings(SettingGroup):
    """What the layers of every architecture share."""

    width: Annotated[Size, OnInit.FIXED] = Field(
        default=64, description="Features per word, or a convolution's filters."
    )
    dropout: Share = Field(
        default=0.3, description="The share of features that is dropped between layers in training."
    )


class ConvolutionSettings(SettingGroup):
    """The convolutions that give each word its context."""

    dilations: Annotated[tuple[_Dilation, ...], OnInit.FIXED, COMMA_LIST] = Field(
        default=(1, 2), max_length=8, description="The dilation of each convolution, such as 1,2."
    )


class LstmSettings(SettingGroup):
    """The LSTM that takes the place of the convolutions."""

    lstm_size: Annotated[Size, OnInit.FIXED] = Field(
        default=64, description="The LSTM's units in each direction."
    )


class CapsuleSettings(SettingGroup):
    """The capsules and the routing between them."""

    primary_capsules: Annotated[Size, OnInit.FIXED] = Field(
        default=4, description="Primary capsules per position."
    )
    primary_dimensions: Annotated[Size, OnInit.FIXED] = Field(
        default=16, description="The size of a primary capsule."
    )
    class_dimensions: Annotated[Size, OnInit.FIXED] = Field(
        default=8, description="The size of a label's capsule."
    )
    routing_iterations: int = Field(
        default=2, ge=1, le=10, description="Rounds of routing; 1 means fixed, equal couplings."
    )
