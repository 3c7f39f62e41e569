"""The one validated schema behind Python keywords, TOML files, flags and saved models.

Settings come in groups, one for each part of a model or of its training. `Config` has the settings
of all groups under their flat names, so it can be passed wherever one group is wanted. Each
module of groups is a section of the manual's page of settings, and its docstring is the heading.
"""

from typing import Literal

from pydantic import ConfigDict

from capstext.config.augmentation import AugmentationSettings, TeacherSettings
from capstext.config.general import GeneralSettings
from capstext.config.group import OnInit
from capstext.config.network import (
    CapsuleSettings,
    ConvolutionSettings,
    LstmSettings,
    NetworkSettings,
)
from capstext.config.novelty import NoveltySettings
from capstext.config.paper import PaperClassifierSettings, PaperTaggerSettings
from capstext.config.parser import ParserSettings
from capstext.config.record import Record
from capstext.config.scoring import ScoringSettings
from capstext.config.training import ExcerptSettings, LossSettings, OptimiserSettings
from capstext.config.transformer import EncoderSettings, FineTuningSettings
from capstext.config.votes import LinearVoteSettings, NgramVoteSettings
from capstext.config.words import SpellingSettings, VectorSettings, WordSettings

__all__ = ["CHOSEN_AFRESH", "FIXED_BY_INIT", "Config", "Record", "Task"]

Task = Literal["classify", "tag"]


# Pickles name this class, so it stays in this module. `--help` and model.json list the settings
# from the last group to the first, which is how pydantic collects them.
class Config(
    PaperTaggerSettings,
    PaperClassifierSettings,
    ParserSettings,
    NoveltySettings,
    TeacherSettings,
    AugmentationSettings,
    ScoringSettings,
    ExcerptSettings,
    LossSettings,
    OptimiserSettings,
    LinearVoteSettings,
    NgramVoteSettings,
    CapsuleSettings,
    LstmSettings,
    ConvolutionSettings,
    NetworkSettings,
    FineTuningSettings,
    EncoderSettings,
    WordSettings,
    SpellingSettings,
    VectorSettings,
    GeneralSettings,
):
    """Everything that shapes a model."""

    model_config = ConfigDict(defer_build=False)


def _settings_marked(mark: OnInit) -> frozenset[str]:
    return frozenset(name for name, field in Config.model_fields.items() if mark in field.metadata)


FIXED_BY_INIT = _settings_marked(OnInit.FIXED)
CHOSEN_AFRESH = _settings_marked(OnInit.AFRESH)
