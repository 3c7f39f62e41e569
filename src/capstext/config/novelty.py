"""Novelty."""

from pydantic import Field

from capstext.config.group import SettingGroup


class NoveltySettings(SettingGroup):
    """The index by which a text is judged unlike the training data."""

    novelty_texts: int = Field(
        default=2000,
        ge=0,
        le=20_000,
        description="How many training sentences --max-novelty learns from, as means of five; 0 "
        "saves none.",
    )
