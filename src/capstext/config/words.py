"""Words and their vectors."""

from typing import Annotated

from pydantic import Field

from capstext.config.group import OnInit, SettingGroup, Share


class VectorSettings(SettingGroup):
    """The table of pretrained vectors."""

    vectors: Annotated[str | None, OnInit.FIXED] = Field(
        default=None,
        min_length=1,
        description="Pretrained vectors: a file, a spaCy folder, a name such as fasttext-gd, "
        "hf:OWNER/NAME, or none.",
    )


class SpellingSettings(SettingGroup):
    """The learned embeddings of each word's form, shape, prefixes and suffixes."""

    spelling: Annotated[bool | None, OnInit.FIXED] = Field(
        default=None,
        description="Whether to learn from each word's spelling; unset, taggers and models "
        "without vectors do.",
    )


class WordSettings(SettingGroup):
    """How words are kept, read and hidden in training."""

    extra_words: int = Field(
        default=30_000,
        ge=0,
        description="Words kept from a vector file, besides the training words.",
    )
    mask_identifiers: Annotated[bool, OnInit.AFRESH] = Field(
        default=False,
        description="Whether addresses, long numbers and codes are read by their shape, and so "
        "never saved. Most presets turn it on for classifiers and entities.",
    )
    syllables: bool = Field(
        default=False,
        description="Whether the spelling of a word with spaces in it includes its parts.",
    )
    word_dropout: Share = Field(
        default=0.1, description="The share of words that is blanked in training."
    )
    form_dropout: bool = Field(
        default=False,
        description="Whether training at times reads a rare word without the features that only "
        "it has.",
    )
