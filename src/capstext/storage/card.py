"""The model card that is saved with a model."""

from capstext.data.units import UNITS
from capstext.storage.bundle import Bundle
from capstext.storage.manifest import Manifest, Validation
from capstext.text.printable import printable

_LISTED_LABELS = 200


def model_card(model: Bundle) -> str:
    if not model.targets:
        return _card_of_one(model)
    cards = [
        f"    Target: {printable(rule.name)}\n\n{_card_of_one(own)}" for rule, own in model.targets
    ]
    return f"This model answers {len(cards)} targets, each under its own name.\n\n" + "\n".join(
        cards
    )


def _card_of_one(model: Bundle) -> str:
    manifest, config = model.manifest, model.manifest.config
    configs = [part.manifest.config for part in model.parts]
    # Indented code blocks keep the user's labels and file names from being read as markup.
    sources = "\n".join(
        f"    {printable(each.encoder or each.vectors or 'none')}" for each in configs
    )
    networks = f"{len(configs)} `{config.arch}` networks"
    if len(configs) == 1:
        networks = f"A `{config.arch}` network"
    unit = UNITS[manifest.task]
    scores = _scores_sentence(manifest.validation, unit.rows_name)
    if manifest.cut_short:
        scores += " A time limit cut its training short."
    identifiers = "E-mail addresses, long numbers and codes may be among them."
    if config.mask_identifiers:
        identifiers = "E-mail addresses, long numbers and codes were read by their shape."
    kind, answers = unit.model_name, f"{len(manifest.labels):,} labels"
    if manifest.number:
        kind, answers = "regressor", "numbers for answers"
    return f"""# A capstext {kind}

{networks} of the `{manifest.preset}` preset, with {answers}, \
trained on {_learned_from(manifest)}. {scores}

Run `capstext predict FOLDER --text "..."`, or `capstext.load("FOLDER")` in Python.

## Labels

{_label_lines(manifest)}

## Pretrained vectors or encoder

{sources}

## Before you share it

The JSON files may list words of the training data, such as names. {identifiers}
The weights hold which words stood side by side, and can confirm that a guessed text was trained on.
Pretrained weights stay under their own licence.
"""


def _learned_from(manifest: Manifest) -> str:
    if described := manifest.described:
        return (
            f"their descriptions, {described.pile:,} unlabelled texts and {described.rows:,} "
            "labelled ones"
        )
    return f"{manifest.examples:,} {UNITS[manifest.task].rows_name}"


def _label_lines(manifest: Manifest) -> str:
    if scale := manifest.number:
        return f"    From {scale.lowest:g} to {scale.highest:g}"
    counts = zip(manifest.label_counts, map(str, manifest.labels), strict=True)
    listed = sorted(counts, reverse=True)[:_LISTED_LABELS]
    return "\n".join(f"    {count:>9,}  {printable(label)}" for count, label in listed)


def _scores_sentence(validation: Validation | None, rows_name: str) -> str:
    if validation is None:
        return "It was not scored: no data was held out."
    if validation.number:
        figures = ", ".join(f"{name} {figure}" for name, figure in validation.number.headline())
        return f"On {validation.count:,} {rows_name} ({validation.method}): {figures}."
    scores = [f"Accuracy {validation.accuracy:.1%}"]
    if validation.micro_f1 is not None:
        scores.append(f"micro F1 {validation.micro_f1:.1%}")
    if validation.span_f1 is not None:
        scores.append(f"span F1 {validation.span_f1:.1%}")
    if validation.las is not None:
        scores.append(f"LAS {validation.las:.1%}")
    return (
        f"{', '.join(scores)} and macro F1 {validation.macro_f1:.1%} on "
        f"{validation.count:,} {rows_name} ({validation.method}). Always giving the commonest "
        f"label scores {validation.majority_baseline:.1%}."
    )
