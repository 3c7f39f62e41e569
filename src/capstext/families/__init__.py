"""How each preset makes a model for each task. Importing this needs no torch."""

from capstext.config import Task
from capstext.errors import CapstextError, nearest_name
from capstext.families.accurate import AccurateClassifier, AccurateTagger
from capstext.families.family import Family
from capstext.families.fast import FastClassifier, FastTagger
from capstext.families.few_shot import FewShotClassifier, FewShotTagger
from capstext.families.paper import PaperClassifier, PaperTagger
from capstext.storage.manifest import AUTO

# `auto` is not a family, but a model of several parts, each of `fast` or `few-shot`.
__all__ = ["AUTO", "FAMILIES", "PRESETS", "family_of"]

FAMILIES: tuple[Family, ...] = (
    FastClassifier(),
    FastTagger(),
    FewShotClassifier(),
    FewShotTagger(),
    AccurateClassifier(),
    AccurateTagger(),
    PaperClassifier(),
    PaperTagger(),
)
PRESETS = tuple(dict.fromkeys(family.preset for family in FAMILIES))


def family_of(preset: str, task: Task) -> Family:
    if preset not in PRESETS:
        names = ", ".join(PRESETS)
        raise CapstextError(
            f"preset cannot be {preset!r}.{nearest_name(preset, [AUTO, *PRESETS])} "
            f"Choose {names}, or outside a study auto."
        )
    return next(each for each in FAMILIES if each.preset == preset and each.task == task)
