"""The papers' networks."""

from typing import Annotated

from pydantic import Field

from capstext.config.group import COMMA_LIST, OnInit, SettingGroup

_KernelWidth = Annotated[int, Field(ge=1, le=32)]


class PaperSettings(SettingGroup):
    """What the networks of both papers share."""

    learn_vectors: Annotated[bool, OnInit.FIXED] = Field(
        default=False, description="Whether to train the pretrained vectors too."
    )
    kernel_widths: Annotated[tuple[_KernelWidth, ...] | None, OnInit.FIXED, COMMA_LIST] = Field(
        default=None,
        min_length=1,
        max_length=8,
        description="The widths of the first convolutions.",
    )
    depth: Annotated[int, OnInit.FIXED] = Field(
        default=3,
        ge=1,
        le=8,
        description="A classifier's stages (1 to 3), or a tagger's convolutions.",
    )
    primary_width: Annotated[_KernelWidth, OnInit.FIXED] = Field(
        default=5, description="The width of the primary capsules' kernel."
    )
    routing_deviation: float = Field(
        default=0.01,
        gt=0,
        description="The standard deviation of the routing matrices at the start.",
    )
    warm_up_steps: int = Field(
        default=0,
        ge=0,
        description="Steps over which the learning rate rises, up to a quarter of all; they use "
        "no patience.",
    )


class PaperClassifierSettings(PaperSettings):
    """The sentence classifiers of Fentaw and Kim (2019)."""

    branches: Annotated[int | None, OnInit.FIXED] = Field(
        default=None,
        ge=1,
        le=8,
        description="Parallel convolutions; fewer keeps the first widths, and more counts on "
        "from the last.",
    )
    branch_capsules: Annotated[bool, OnInit.FIXED] = Field(
        default=False,
        description="Whether each branch has its own primary capsules, and is never joined to "
        "the others.",
    )
    margin_loss: bool = Field(
        default=True,
        description="Whether the paper's classifier learns by the margin loss; false uses "
        "cross-entropy.",
    )
    max_length: Annotated[int | None, OnInit.FIXED] = Field(
        default=None,
        ge=1,
        le=1024,
        description="The fixed length of texts, in words; longer ones are cut, with a count.",
    )


class PaperTaggerSettings(PaperSettings):
    """The taggers of Zupon et al. (2020)."""

    window: Annotated[int, OnInit.FIXED] = Field(
        default=11, ge=1, le=65, description="The odd number of words from which one is tagged."
    )
    keep_last_epoch: bool = Field(
        default=False,
        description="Whether early stopping keeps the last epoch's weights, and not the best's.",
    )

    @property
    def window_positions(self) -> int:
        """Count what the unpadded convolutions leave of the window, for the head."""
        kernel_width = self.kernel_widths[0] if self.kernel_widths else 1
        return self.window - self.depth * (kernel_width - 1)
