"""Predict with an exported capstext model, without capstext. README.md describes each step.

    pip install numpy onnxruntime regex 'tokenizers<0.24'
    python predict.py < texts.txt

Each line is a text, or for a tagger a sentence with spaces between its words. If the tagger
has learned to divide words where entities end, it does so, unless you pass --pretokenized.

A classifier also takes records, with --csv or --jsonl. One of several columns takes only those.

The steps are in the predict_*.py modules beside this script. The folder's other modules are
capstext's own rules for text.
"""

import csv
import json
import runpy
import sys
from pathlib import Path
from typing import TYPE_CHECKING

_FOLDER = Path(__file__).parent

if TYPE_CHECKING:
    from .predict_files import read_json
    from .predict_model import Exported
    from .predict_records import records_or_lines
    from .predict_targets import SeveralTargets
else:
    # The same imports, for a script that is in no package and need not be on sys.path.
    _Rules = runpy.run_path(str(_FOLDER / "predict_rules.py"))["Rules"]
    _modules = _Rules(
        _FOLDER, ["predict_files", "predict_model", "predict_records", "predict_targets"]
    )
    read_json = _modules.predict_files.read_json
    Exported = _modules.predict_model.Exported
    records_or_lines = _modules.predict_records.records_or_lines
    SeveralTargets = _modules.predict_targets.SeveralTargets


def load(folder: Path) -> Exported | SeveralTargets:
    """Open the model in an exported folder."""
    has_several = "targets" in read_json(folder / "preprocessing.json")
    return SeveralTargets(folder) if has_several else Exported(folder)


def main() -> None:
    model, flags = load(_FOLDER), sys.argv[1:]
    if "--pretokenized" in flags and isinstance(model, Exported):
        model.divider = None
    done = 0
    try:
        for given in records_or_lines(sys.stdin.buffer, model.settings, flags):
            print(json.dumps(model.predict(given)), flush=True)
            done += 1
    except (ValueError, csv.Error) as error:
        sys.exit(f"Input {done + 1}: {error}")


if __name__ == "__main__":
    main()
