"""How each preset makes a model for each task. Importing this needs no torch."""

from capstext.config import Task
from capstext.errors import CapstextError
from capstext.families.accurate import AccurateClassifier, AccurateTagger
from capstext.families.family import Family
from capstext.families.fast import FastClassifier, FastTagger
from capstext.families.few_shot import FewShotClassifier, FewShotTagger
from capstext.families.paper import PaperClassifier, PaperTagger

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
AUTO = "auto"  # not a family, but a choice between two that `train` makes
PRESETS = tuple(dict.fromkeys(family.preset for family in FAMILIES))


def family_of(preset: str, task: Task) -> Family:
    if preset not in PRESETS:
        names = ", ".join(PRESETS)
        raise CapstextError(
            f"preset cannot be {preset!r}. Choose {names}, or outside a study auto."
        )
    return next(each for each in FAMILIES if each.preset == preset and each.task == task)
