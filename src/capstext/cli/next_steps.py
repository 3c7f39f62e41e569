"""What `train` suggests to do next, as commands that can be pasted."""

import shlex
from pathlib import Path

from capstext.cli.options import Reading
from capstext.paths import unused_name
from capstext.storage.manifest import Manifest, Validation
from capstext.text.printable import printable

_WORTH_AN_AUDIT = 0.9  # below this score, wrong labels are a likely part of the errors
_TRUSTED_COUNT = 100  # held-out texts or words


def next_steps(manifest: Manifest, out: Path, data: list[Path], reading: Reading) -> str:
    """Suggest whichever step the held-out score calls for, and a way to try the model."""
    folder = as_argument(out)
    validation = manifest.validation
    # A tagger of lemmas alone has nothing that an audit can judge.
    has_labels = bool(manifest.label_columns) or not manifest.open_columns
    if manifest.described and manifest.described.pile:
        # `audit` would find no labels in these files. Of several, the first is the pile.
        flags = _flags(reading | {"label_column": None})
        sheet = unused_name(Path("next.xlsx"))
        step = " ".join(["suggest", folder, as_argument(data[0]), *flags, f"--out {sheet}"])
        reason = "choose texts to label"
    elif not validation or validation.count < _TRUSTED_COUNT:
        step = f"evaluate {folder} TEST_FILE"
        reason = "score it on more labelled data"
    elif _leading_score(validation) < _WORTH_AN_AUDIT and has_labels:
        step = " ".join(["audit", *map(as_argument, data), *_flags(reading)])
        reason = "look for wrong labels"
    else:
        step = f"serve {folder}"
        reason = "over HTTP, with a page to try it on"
    return f"  capstext {step}    # {reason}\n  capstext predict {folder} --text 'Your text here'"


def _leading_score(validation: Validation) -> float:
    if validation.number:
        return validation.number.pearson or 0.0
    return validation.weakest.recall if validation.weakest else validation.main_score


def _flags(reading: Reading) -> list[str]:
    """Repeat the options with which the data was read."""
    flags = []
    for name, given in reading.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None:
                flags.append(f"--{name.replace('_', '-')} {printable(shlex.quote(value))}")
    return flags


def as_argument(path: Path) -> str:
    """Spell a path so that it can be pasted into a command, and is not taken for a flag."""
    name = str(path)
    if name.startswith("-"):
        name = f"./{name}"
    return printable(shlex.quote(name))
