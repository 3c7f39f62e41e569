"""The model card that is saved with a model."""

from capstext.data.units import UNITS
from capstext.storage.manifest import Manifest
from capstext.text.printable import printable

_LISTED_LABELS = 200


def model_card(manifest: Manifest) -> str:
    config, validation = manifest.config, manifest.validation
    kind, unit = UNITS[manifest.task].model_name, UNITS[manifest.task].rows_name
    scores = "It was not scored: no data was held out."
    if validation:
        first = f"Accuracy {validation.accuracy:.1%}"
        for name, f1 in ("micro", validation.micro_f1), ("span", validation.span_f1):
            first += "" if f1 is None else f", {name} F1 {f1:.1%}"
        scores = (
            f"{first} and macro F1 {validation.macro_f1:.1%} on "
            f"{validation.count:,} {unit} ({validation.method}). Always giving the commonest "
            f"label scores {validation.majority_baseline:.1%}."
        )
    if manifest.cut_short:
        scores += " A time limit cut its training short."
    identifiers = "E-mail addresses, long numbers and codes may be among them."
    if config.mask_identifiers:
        identifiers = "E-mail addresses, long numbers and codes were read by their shape."
    counts = list(zip(manifest.label_counts, map(str, manifest.labels), strict=True))
    # Indented code blocks keep the user's labels and file names from being read as markup.
    listed = sorted(counts, reverse=True)[:_LISTED_LABELS]
    labels = "\n".join(f"    {count:>9,}  {printable(label)}" for count, label in listed)
    return f"""# A capstext {kind}

A `{config.arch}` network of the `{config.preset}` preset, with {len(counts):,} labels, \
trained on {manifest.examples:,} {unit}. {scores}

Run `capstext predict FOLDER --text "..."`, or `capstext.load("FOLDER")` in Python.

## Labels

{labels}

## Pretrained vectors or encoder

    {printable(config.encoder or config.vectors or "none")}

## Before you share it

The JSON files may list words of the training data, such as names. {identifiers}
The weights hold which words stood side by side, and can confirm that a guessed text was trained on.
Pretrained weights stay under their own licence.
"""
