"""Augmentation and teachers."""

from typing import Annotated, Literal

from pydantic import Field

from capstext.config.group import COMMA_LIST, OnInit, SettingGroup


class AugmentationSettings(SettingGroup):
    """Copies of the training texts with some of their words replaced."""

    augment: Literal["none", "neighbours", "wordnet"] = Field(
        default="none",
        description="Where the words of augmented copies come from: none, neighbours or wordnet.",
    )
    augment_copies: int = Field(
        default=1, ge=1, le=20, description="Augmented copies of each text."
    )
    augment_share: float = Field(
        default=0.1, gt=0, le=1, description="The share of a copy's words that is replaced."
    )
    augment_choices: int = Field(
        default=5,
        ge=1,
        le=50,
        description="How many of the closest words a replacement is drawn from.",
    )
    protected_words: Annotated[tuple[str, ...], COMMA_LIST] = Field(
        default=(), description="Words that augmentation leaves alone, such as good,bad."
    )
    wordnet: Annotated[str | None, OnInit.AFRESH] = Field(
        default=None,
        min_length=1,
        description="The folder of WordNet's index.noun; unset, $WNSEARCHDIR or "
        "/usr/share/wordnet.",
    )


class TeacherSettings(SettingGroup):
    """What a teacher labels for its student."""

    teacher_copies: Annotated[int | None, OnInit.AFRESH] = Field(
        default=None,
        ge=0,
        le=100,
        description="Variations of each training text for a teacher to label.",
    )
