"""Gather a user's settings, and check them against the family that will read them."""

import logging
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from capstext.config import Config, Task
from capstext.config.augmentation import AugmentationSettings
from capstext.config.group import names_in
from capstext.config.scoring import ScoringSettings
from capstext.data.units import UNITS
from capstext.errors import CapstextError, nearest_name
from capstext.families import FAMILIES, family_of
from capstext.families.defaults import fixed_defaults
from capstext.families.family import Family
from capstext.hub import HUB_PREFIX
from capstext.paths import as_path

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

logger = logging.getLogger(__name__)


def gather_settings(
    file: Path | None, settings: Mapping[str, object] | None, **options: object
) -> dict[str, object]:
    """Read a TOML file's settings, overridden by `settings`, and then by the options given."""
    gathered = _read_toml(file) if file else {}
    gathered.update(settings or {})
    gathered.update({name: value for name, value in options.items() if value is not None})
    return gathered


def _read_toml(file: Path) -> dict[str, object]:
    try:
        return tomllib.loads(as_path(file).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise CapstextError(
            f"Cannot read the settings in {file}: {error}. It must be a UTF-8 TOML file with "
            "lines such as `epochs = 10`."
        ) from error


def validated(settings: Mapping[str, object]) -> Config:
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        # A setting that takes several types fails once for each; the last is the most specific.
        last_errors = {each["loc"][0]: each for each in error.errors()}
        raise CapstextError(" ".join(map(_explain, last_errors.values()))) from None


def _explain(error: "ErrorDetails") -> str:
    key = error["loc"][0]
    if error["type"] == "extra_forbidden":
        suggestion = nearest_name(key, Config.model_fields)
        return f"There is no setting {key!r}.{suggestion} `capstext settings` lists them."
    cause = error["msg"].removeprefix("Value error, ")
    return f"{key} cannot be {error['input']!r}: {cause[0].lower()}{cause[1:]}."


def create_config(task: Task, settings: Mapping[str, object]) -> Config:
    """Lay a user's settings over the family's fixed defaults. `Family.resolve` adds the rest."""
    chosen = validated(settings)
    family = family_of(chosen.preset, task)
    defaults = fixed_defaults(family.defaults_for(chosen))
    config = validated(defaults | chosen.model_dump(exclude_unset=True, exclude_none=True))
    _refuse_other_families_settings(family, config, usual=validated(defaults))
    family.check(config)
    return config


def _refuse_other_families_settings(family: Family, config: Config, usual: Config) -> None:
    """Let such a setting pass only at its usual value, as a saved model lists it."""
    for name, usual_value in usual:
        if getattr(config, name) == usual_value:
            continue
        owners = [each for each in FAMILIES if name in each.own_settings]
        if owners and family not in owners:
            raise CapstextError(f"{name} is a setting of the {_named(owners)}. Leave it out.")


def _named(families: Sequence[Family]) -> str:
    """Name families, such as "fast preset or accurate classifier"."""
    tasks_of_preset = Counter(family.preset for family in families)
    names = []
    for family in families:
        has_both_tasks = tasks_of_preset[family.preset] > 1
        noun = "preset" if has_both_tasks else UNITS[family.task].model_name
        names.append(f"{family.preset} {noun}")
    return " or ".join(dict.fromkeys(names))


def unused_settings(task: Task, config: Config, dev: object, folds: object) -> dict[str, str]:
    """Say for each setting that this model never reads, why not. A later cause replaces another."""
    return {
        **_unused_beside_other_settings(config),
        **_unused_in_scoring(config, has_dev=dev is not None, has_folds=folds is not None),
        **_unused_by_family(family_of(config.preset, task), config.arch),
    }


def _unused_beside_other_settings(config: Config) -> dict[str, str]:
    causes: dict[str, str] = {}
    if config.augment == "none":
        causes |= dict.fromkeys(names_in(AugmentationSettings) - {"augment"}, "without augment")
    if config.augment != "wordnet":
        causes["wordnet"] = "without augment=wordnet"
    vectors = config.vectors or HUB_PREFIX  # the default tables are on the Hub
    has_vector_file = vectors != "none" and not vectors.startswith(HUB_PREFIX)
    if not has_vector_file and config.augment != "neighbours":
        causes["extra_words"] = "without a file of vectors"
    if config.vectors == "none":
        causes["spelling"] = causes["learn_vectors"] = "without vectors, where it is always on"
    if not config.patience:
        causes["keep_last_epoch"] = "without patience"
    if not config.linear_votes:
        causes["aligned_votes"] = "without linear_votes"
    if config.freeze_encoder:
        causes["encoder_learning_rate"] = "with freeze_encoder"
    return causes


def _unused_in_scoring(config: Config, *, has_dev: bool, has_folds: bool) -> dict[str, str]:
    causes: dict[str, str] = {}
    if has_dev:
        causes |= dict.fromkeys(names_in(ScoringSettings), "with --dev")
    if has_folds:
        unread = names_in(ScoringSettings)
        if config.patience:  # each fold then holds some examples out, to know when to stop
            unread -= {"holdout"}
        causes |= dict.fromkeys(unread, "with --folds")
    if config.holdout == 0 and config.refit:
        causes["refit"] = "with holdout=0"
    return causes


def _unused_by_family(family: Family, arch: str) -> dict[str, str]:
    of_families = {name for each in FAMILIES for name in each.own_settings}
    unread_by_family = (of_families - family.own_settings) | family.unread_settings
    of_architectures = {name for each in family.architectures.values() for name in each.settings}
    unread_by_architecture = of_architectures - family.architectures[arch].settings
    return {
        **dict.fromkeys(unread_by_family, "by this preset for this task"),
        **dict.fromkeys(unread_by_architecture, f"with --arch {arch}"),
    }


def warn_of_unused(given: Iterable[str], unused: Mapping[str, str]) -> None:
    for name in given:
        if name in unused:
            logger.warning("The setting %s has no effect: it is not read %s.", name, unused[name])
