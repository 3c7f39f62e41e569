"""Decide from a user's options which models a run trains. Torch is imported only after planning."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from capstext.config import Config
from capstext.data.corpus import Corpus
from capstext.data.splits import make_folds
from capstext.errors import CapstextError
from capstext.families import AUTO, family_of
from capstext.families.settings import create_config, unused_settings, warn_of_unused
from capstext.storage.bundle import Bundle
from capstext.training.checkpoints import Defaults, check_not_of_a_comparison, defaults_used
from capstext.training.distillation.teacher import Teacher
from capstext.training.plan import Plan, Run, plan
from capstext.training.warm_start import continued_settings

logger = logging.getLogger(__name__)

Settings = Mapping[str, Any]

_PAIR = _FAST, _FEW_SHOT = "fast", "few-shot"
_TAUGHT_EXAMPLES = 6000  # a frozen encoder labels this many in a few minutes


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user gave, read and checked."""

    corpus: Corpus
    settings: Settings
    dev: Corpus | None
    folds: int | None
    teacher: Bundle | None
    unlabelled: list[Any]
    init_model: Bundle | None
    resumed: Defaults | None = None

    @property
    def given(self) -> tuple[str, ...]:
        return tuple(name for name, value in self.settings.items() if value is not None)

    @property
    def is_auto(self) -> bool:
        """Say whether the settings leave the choice between `fast` and `few-shot` open."""
        return self.settings.get("preset") in (None, AUTO) and not self.is_offline

    @property
    def is_offline(self) -> bool:
        """Say whether `--vectors none` rules out a download, and so the default encoder."""
        return self.settings.get("vectors") == "none" and not self.settings.get("encoder")

    def config(self, settings: Settings) -> Config:
        earlier = self.init_model.manifest.config if self.init_model else None
        chosen = continued_settings(earlier, settings) if earlier else settings
        return create_config(self.corpus.task, chosen)

    def single_config(self) -> Config:
        """Settle the settings of a run that has only one preset to train."""
        if self.settings.get("preset") not in (None, AUTO):
            return self.config(self.settings)
        if self.init_model:
            return self.config({k: v for k, v in self.settings.items() if k != "preset"})
        return self.config(self.settings_for(_FAST))

    def plan(self, config: Config, teacher: Bundle | None = None) -> Plan:
        tutor = Teacher(teacher, self.unlabelled) if teacher else None
        options: Any = {"dev": self.dev, "folds": self.folds, "init_model": self.init_model}
        return plan(self.corpus, config, teacher=tutor, resumed=self.resumed, **options)

    def warn_of_unused(self, *configs: Config) -> None:
        """Name the settings that none of these models reads."""
        first, *rest = (unused_settings(self.corpus.task, c, self.dev, self.folds) for c in configs)
        warn_of_unused([name for name in self.settings if all(name in r for r in rest)], first)

    def settings_for(self, preset: str) -> Settings:
        """Leave out the settings that only the other of `fast` and `few-shot` takes."""
        owned = {name: family_of(name, self.corpus.task).own_settings for name in _PAIR}
        foreign = {key for keys in owned.values() for key in keys}.difference(owned[preset])
        return {k: v for k, v in self.settings.items() if k not in foreign} | {"preset": preset}


def train_bundle(request: Request, run: Run) -> Bundle:
    run = replace(run, given=request.given)
    if run.out and run.resume:
        request = replace(request, resumed=defaults_used(run.out, request.given))
    if request.unlabelled and not request.teacher:
        return _train_with_own_teacher(request, run)
    if request.is_auto and not (request.teacher or request.init_model):
        fast, few_shot = (request.config(request.settings_for(name)) for name in _PAIR)
        request.warn_of_unused(fast, few_shot)
        planned = request.plan(fast)
        from capstext.training.auto import train_the_better

        return train_the_better(planned, few_shot, run)
    if run.out and run.resume:
        check_not_of_a_comparison(run.out)
    config = request.single_config()
    request.warn_of_unused(config)
    return _carry_out(request.plan(config, request.teacher), run)


def _train_with_own_teacher(request: Request, run: Run) -> Bundle:
    """Train `few-shot`, and then a `fast` student on what it makes of the unlabelled texts."""
    if request.settings.get("preset") not in (None, AUTO, *_PAIR):
        raise CapstextError("--unlabelled trains a fast student. Leave out --preset.")
    if request.is_offline:
        raise CapstextError(
            "--unlabelled needs a pretrained encoder, and with --vectors none nothing is "
            "downloaded. Name one with --set encoder=FOLDER, or leave out --vectors none."
        )
    copies = max(_TAUGHT_EXAMPLES - len(request.unlabelled), 0) // len(request.corpus)
    own = request.settings_for(_FAST)
    student = request.config({"teacher_copies": min(copies, 20), **own})
    # Settings that both take are for the model that is saved.
    shared = own.keys() - {"preset", "seed"}
    settings = {k: v for k, v in request.settings_for(_FEW_SHOT).items() if k not in shared}
    alone = replace(request, folds=None, init_model=None)
    config = alone.config(settings)
    request.warn_of_unused(student, config)
    if request.folds is not None:
        make_folds(request.corpus, request.folds, student.seed)  # to refuse a wrong number now
    logger.info("Training few-shot to label the unlabelled texts, and then a fast model to save.")
    half_way = run.deadline and (time.time() + run.deadline) / 2
    teacher = _carry_out(alone.plan(config), replace(run, title=_FEW_SHOT, deadline=half_way))
    if scores := teacher.manifest.validation:
        logger.info("The few-shot teacher scores %.1f%%.", 100 * scores.main_score)
    if not teacher.manifest.cut_short:
        return _carry_out(request.plan(student, teacher), run)
    # A later run has a better teacher, so it can resume that, but not this student.
    bundle = _carry_out(request.plan(student, teacher), replace(run, out=None))
    return bundle.with_manifest(cut_short=True)


def _carry_out(planned: Plan, run: Run) -> Bundle:
    from capstext.training.trainer import Trainer

    return Trainer(planned, run).train().bundle
