"""Gather a user's settings, and check them against the family that will read them."""

import logging
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from capstext.config import Config, Task
from capstext.data.units import UNITS
from capstext.errors import CapstextError
from capstext.families import FAMILIES, family_of
from capstext.families.family import Rule
from capstext.paths import as_path

logger = logging.getLogger(__name__)


def gather_settings(
    file: Path | None, settings: Mapping[str, Any] | None, **options: Any
) -> dict[str, Any]:
    """Read a TOML file's settings, overridden by `settings`, and then by the options given."""
    try:
        stored = tomllib.loads(as_path(file).read_text("utf-8-sig")) if file else {}
    except (OSError, ValueError) as error:
        raise CapstextError(
            f"Cannot read the settings in {file}: {error}. It must be a UTF-8 TOML file with "
            "lines such as `epochs = 10`."
        ) from error
    return {**stored, **(settings or {}), **{k: v for k, v in options.items() if v is not None}}


def validated(settings: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        # A setting that takes several types fails once for each; the last is the most specific.
        errors = {each["loc"][0]: each for each in error.errors()}
        raise CapstextError(" ".join(map(_explain, errors.values()))) from None


def create_config(task: Task, settings: Mapping[str, Any]) -> Config:
    """Lay a user's settings over the family's fixed defaults. `Family.resolve` adds the rest."""
    chosen = validated(settings)
    family = family_of(chosen.preset, task)
    fixed = {name: v for name, v in family.table(chosen).items() if not isinstance(v, Rule)}
    config = validated(fixed | chosen.model_dump(exclude_unset=True, exclude_none=True))
    for name, usual in validated(fixed):
        owners = [each for each in FAMILIES if name in each.own_settings]
        if owners and family not in owners and getattr(config, name) != usual:
            presets = Counter(each.preset for each in owners)
            kinds = (
                "preset" if presets[x.preset] > 1 else UNITS[x.task].model_name for x in owners
            )
            names = " or ".join(dict.fromkeys(map("{0.preset} {1}".format, owners, kinds)))
            raise CapstextError(f"{name} is a setting of the {names}. Leave it out.")
    family.check(config)
    return config


def unused_settings(task: Task, config: Config, dev: object, folds: object) -> dict[str, str]:
    """Say for each setting that this model never reads, why not."""
    family, vectors = family_of(config.preset, task), config.vectors or "hf:"
    used = " ".join(family.own_settings), family.architectures[config.arch].uses
    reads_words = config.augment == "neighbours" or not vectors.startswith(("hf:", "none"))
    copying = "augment_copies augment_share augment_choices protected_words"
    folds_ignore = "" if config.patience else "holdout"
    optional = {
        "by this preset for this task": " ".join(
            name for each in FAMILIES for name in each.own_settings
        ),
        f"with --arch {config.arch}": " ".join(each.uses for each in family.architectures.values()),
    }
    idle = {
        "by this preset for this task": family.unread_settings,
        "without augment": copying * (config.augment == "none"),
        "without augment=wordnet": "wordnet" * (config.augment != "wordnet"),
        "without a file of vectors": "extra_words" * (not reads_words),
        "without vectors, where it is always on": "spelling learn_vectors" * (vectors == "none"),
        "with freeze_encoder": "encoder_learning_rate" * config.freeze_encoder,
        "with --dev": "holdout refit scored_examples" * (dev is not None),
        "with --folds": f"refit scored_examples {folds_ignore}" * (folds is not None),
        "with holdout=0": "refit" * (config.holdout == 0 and bool(config.refit)),
    }
    causes = {name: cause for cause, names in idle.items() for name in names.split()}
    for (cause, names), own in zip(optional.items(), used, strict=True):
        causes |= {name: cause for name in names.split() if name not in own.split()}
    return causes


def warn_of_unused(given: Iterable[str], unused: Mapping[str, str]) -> None:
    for name in given:
        if name in unused:
            logger.warning("The setting %s has no effect: it is not read %s.", name, unused[name])


def _explain(error: Mapping[str, Any]) -> str:
    key = error["loc"][0]
    if error["type"] == "extra_forbidden":
        return f"There is no setting {key!r}. The settings are {', '.join(Config.model_fields)}."
    cause = error["msg"].removeprefix("Value error, ")
    return f"{key} cannot be {error['input']!r}: {cause[0].lower()}{cause[1:]}."
