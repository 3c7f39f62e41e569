"""Score a system's CoNLL-U with UD's own scorer and validator."""

import re
import subprocess
from pathlib import Path
from typing import Any

from udtools import Validator, udeval

from benchmarks.treebanks import multext
from benchmarks.treebanks.models import CAPSTEXT, Models

METRICS = "Words", "Sentences", "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS"


def score(models: Models, language: str, system: str, split: str) -> dict[str, Any]:
    model, gold = models.trained(language, system), models.treebank(language, split)
    raw, out = models.raw_text(language, split), models.work / "predicted.conllu"
    if system.startswith("udpipe"):
        from benchmarks.peers.udpipe import Annotator

        Annotator(model, parses="parser=" in system).annotate(raw, out)
        return _f1(gold, out)
    subprocess.run([*CAPSTEXT, "predict", model, raw, "--out", out], check=True)
    level = 1 if language in multext.LANGUAGES else 2  # that corpus has no trees
    is_valid = Validator(lang="ud", level=level, output=None).validate_files([str(out)]).passed()
    scores = _f1(gold, out)
    subprocess.run([*CAPSTEXT, "predict", model, gold, "--out", out], check=True)
    of_gold_words = _f1(gold, out)
    scores |= {f"{name}, gold words": of_gold_words[name] for name in ("UPOS", "LAS")}
    return scores | {f"valid at level {level}": is_valid}


def _f1(gold: Path, predicted: Path) -> dict[str, Any]:
    _add_flat_trees(predicted)
    scores = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold, predicted)))
    return {name: round(100 * scores[name].f1, 2) for name in METRICS}


def _add_flat_trees(path: Path) -> None:
    """Hang the words that have no head on their sentence's first, since the scorer needs a tree."""
    word = re.compile(r"^((\d+)(?:\t[^\t]*){5})\t_\t_", re.MULTILINE)
    text = word.sub(lambda m: f"{m[1]}\t{int(m[2] != '1')}\tdep", path.read_text("utf-8"))
    path.write_text(text, "utf-8")
