"""Score a system's CoNLL-U with UD's own scorer and validator."""

import re
import subprocess
from pathlib import Path
from typing import Any

from udtools import Validator, udeval

from benchmarks.treebanks.models import CAPSTEXT, Models

METRICS = "Words", "Sentences", "UPOS", "XPOS", "UFeats", "Lemmas"


def score(models: Models, language: str, system: str, split: str) -> dict[str, Any]:
    model, gold = models.trained(language, system), models.treebank(language, split)
    raw, out = models.raw_text(language, split), models.work / "predicted.conllu"
    if system.startswith("udpipe"):
        from benchmarks.peers.udpipe import Annotator

        Annotator(model).annotate(raw, out)
        return _f1(gold, out)
    subprocess.run([*CAPSTEXT, "predict", model, raw, "--out", out], check=True)
    is_valid = Validator(lang="ud", level=1, output=None).validate_files([str(out)]).passed()
    scores = _f1(gold, out)
    subprocess.run([*CAPSTEXT, "predict", model, gold, "--out", out], check=True)
    return scores | {"UPOS, gold words": _f1(gold, out)["UPOS"], "valid": is_valid}


def _f1(gold: Path, predicted: Path) -> dict[str, Any]:
    _add_flat_trees(predicted)
    scores = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold, predicted)))
    return {name: round(100 * scores[name].f1, 2) for name in METRICS}


def _add_flat_trees(path: Path) -> None:
    """Hang the words that have no head on their sentence's first, since the scorer needs a tree."""
    word = re.compile(r"^((\d+)(?:\t[^\t]*){5})\t_\t_", re.MULTILINE)
    text = word.sub(lambda m: f"{m[1]}\t{int(m[2] != '1')}\tdep", path.read_text("utf-8"))
    path.write_text(text, "utf-8")
