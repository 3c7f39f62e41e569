"""Each preset's defaults, and the checks that a user's settings fit together."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from capstext.config import Config, Task
from capstext.errors import CapstextError

_FAST_TAGGER = {
    "vectors": "none",
    "dilations": (1, 1),
    "width": 128,
    "ngram_votes": False,
    "learning_rate": 0.005,
    "word_dropout": 0.0,
    "label_smoothing": 0.05,
}
_ACCURATE = {
    "dilations": (),
    "width": 256,
    "primary_capsules": 8,
    "learning_rate": 0.001,
    "weight_decay": 0.01,
    "dropout": 0.1,
    "word_dropout": 0.0,
}
_ACCURATE_TAGGER = {
    "dilations": (1,),
    "ngram_votes": False,
    "learning_rate": 0.002,
    "dropout": 0.3,
    "label_smoothing": 0.05,
}
_BOTH_PAPERS = {
    "dilations": (),
    "ngram_votes": False,
    "primary_capsules": 32,
    "primary_dimensions": 8,
    "class_dimensions": 16,
    "routing_iterations": 3,
    "learning_rate": 0.001,
    "weight_decay": 0.0,
    "word_dropout": 0.0,
    "refit": False,
}
_FENTAW_AND_KIM: dict[str, dict[str, Any]] = {
    "capsule": {"batch_size": 30, "epochs": 50, "dropout": 0.5, "warm_up_steps": 300},
    "cnn": {"batch_size": 100, "dropout": 0.2, "width": 100, "kernel_widths": (3, 4, 5)},
    "lstm": {"batch_size": 150, "epochs": 100, "dropout": 0.2, "lstm_size": 50},
}
_ZUPON_ET_AL = {
    "vectors": "none",
    "width": 256,
    "kernel_widths": (3,),
    "depth": 2,
    "primary_width": 3,
    "routing_deviation": 0.05,
    "lstm_size": 128,
    "batch_size": 100,
    "epochs": 10,
    "patience": 2,
}

# Settings that only some networks read. Elsewhere they are refused, rather than silently ignored.
_OWN_SETTINGS = {
    "fast preset": ("teacher_copies",),
    "fast preset or accurate preset": ("dilations", "spelling"),
    "fast classifier or accurate classifier": ("ngram_votes",),
    "fast preset or paper preset": ("vectors",),
    "accurate preset": ("encoder", "freeze_encoder", "encoder_learning_rate"),
    "paper preset": (
        "learn_vectors",
        "kernel_widths",
        "depth",
        "primary_width",
        "routing_deviation",
        "warm_up_steps",
    ),
    "paper classifier": ("branches", "branch_capsules", "max_length"),
    "paper tagger": ("window",),
}
_FIXED_BY_INIT = {
    *("preset", "arch", "vectors", "encoder", "spelling", "ngram_votes", "learn_vectors"),
    *("width", "dilations", "lstm_size", "kernel_widths", "branches", "branch_capsules", "depth"),
    *("primary_capsules", "primary_dimensions", "primary_width", "class_dimensions"),
    *("max_length", "window"),
}
_CHOSEN_AFRESH = {
    *("epochs", "batch_size", "holdout", "refit", "two_phase", "compile"),
    *("wordnet", "teacher_copies"),
}


def gather_settings(
    file: Path | None, settings: Mapping[str, Any] | None, **options: Any
) -> dict[str, Any]:
    """Those of a TOML file, overridden by `settings`, and then by the options that were given."""
    try:
        stored = tomllib.loads(file.expanduser().read_text("utf-8-sig")) if file else {}
    except (OSError, ValueError) as error:
        raise CapstextError(
            f"Cannot read the settings in {file}: {error}. It must be a UTF-8 TOML file with "
            "lines such as `epochs = 10`."
        ) from error
    return {**stored, **(settings or {}), **{k: v for k, v in options.items() if v is not None}}


def continued_settings(earlier: Config, settings: Mapping[str, Any]) -> dict[str, Any]:
    """For `--init`: the saved model's settings, except those that followed its data."""
    chosen, kept = dict(_validated(settings)), earlier.model_dump(exclude=_CHOSEN_AFRESH)
    for name in settings.keys() & _FIXED_BY_INIT:
        pair = chosen[name], kept[name]
        # A model records a source by its last name, and a Hub model with its commit.
        if name in ("vectors", "encoder"):
            pair = Path(str(pair[0])).name.split("@")[0], Path(str(pair[1])).name.split("@")[0]
        if pair[0] != pair[1]:
            raise CapstextError(
                f"--init keeps the saved model's {name}, {kept[name]}. Leave it out."
            )
    return kept | {name: value for name, value in settings.items() if name not in _FIXED_BY_INIT}


def create_config(task: Task, settings: Mapping[str, Any]) -> Config:
    """The defaults of the task, preset and architecture, overridden by the user's settings."""
    chosen = _validated(settings)
    defaults = _defaults(task, chosen)
    config = Config.model_validate(
        defaults | chosen.model_dump(exclude_unset=True, exclude_none=True)
    )
    usual = Config.model_validate(defaults)
    roles = (
        f"{config.preset} preset",
        f"{config.preset} {'tagger' if task == 'tag' else 'classifier'}",
    )
    for owner, names in _OWN_SETTINGS.items():
        for name in names:
            is_changed = getattr(config, name) != getattr(usual, name)
            if is_changed and set(roles).isdisjoint(owner.split(" or ")):
                raise CapstextError(f"{name} is a setting of the {owner}. Leave it out.")
    _check_combination(config, task)
    return config


def _validated(settings: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        # A setting that takes several types fails once for each; the last is the most specific.
        errors = {each["loc"][0]: each for each in error.errors()}
        raise CapstextError(" ".join(map(_explain, errors.values()))) from None


def _defaults(task: Task, chosen: Config) -> dict[str, Any]:
    if chosen.preset == "fast":
        return dict(_FAST_TAGGER) if task == "tag" else {}
    if chosen.preset == "accurate":
        return _ACCURATE | (_ACCURATE_TAGGER if task == "tag" else {})
    if task == "tag":
        return _BOTH_PAPERS | _ZUPON_ET_AL | {"dropout": 0.3 if chosen.arch == "cnn" else 0.0}
    augment = "none" if chosen.vectors == "none" else "neighbours"
    return _BOTH_PAPERS | _FENTAW_AND_KIM[chosen.arch] | {"patience": 3, "augment": augment}


def _check_combination(config: Config, task: Task) -> None:
    if config.two_phase and config.arch != "capsule":
        raise CapstextError("two_phase restarts the routing matrices. It needs --arch capsule.")
    if config.augment == "neighbours" and config.vectors == "none":
        raise CapstextError(
            "augment=neighbours needs pretrained vectors. Name some with --vectors, or set "
            "augment to wordnet or none."
        )
    if config.label_smoothing and config.uses_margin_loss:
        raise CapstextError("label_smoothing does not apply to the paper's margin loss.")
    if config.preset == "paper" and task == "classify" and config.depth > 3:
        raise CapstextError("The paper's classifier has a depth of 1, 2 or 3.")
    if config.preset == "paper" and task == "tag" and config.arch != "lstm":
        _check_window(config)


def _check_window(config: Config) -> None:
    if len(config.kernel_widths or ()) != 1:
        raise CapstextError("A tagger has no branches, so kernel_widths takes one number.")
    # The CNN has a convolution and a pooling of width 3 where the capsules are.
    needed = config.primary_width if config.arch == "capsule" else 5
    if config.window % 2 == 0 or config.window_positions < needed:
        least = config.window - config.window_positions + needed
        raise CapstextError(
            f"window cannot be {config.window}: for these convolutions it must be an odd "
            f"number of {least} or more."
        )


def _explain(error: Mapping[str, Any]) -> str:
    key = error["loc"][0]
    if error["type"] == "extra_forbidden":
        return f"There is no setting {key!r}. The settings are {', '.join(Config.model_fields)}."
    cause = error["msg"].removeprefix("Value error, ")
    return f"{key} cannot be {error['input']!r}: {cause[0].lower()}{cause[1:]}."
