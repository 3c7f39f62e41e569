"""What a model knows of its training data's layout, which guides how new data is read."""

from dataclasses import replace

from capstext.data.read_options import ReadOptions
from capstext.outputs import output_of
from capstext.storage.bundle import Bundle
from capstext.storage.manifest import Manifest


def reading_hints(manifest: Manifest) -> ReadOptions:
    """Return the hints of a model of one target."""
    labels = manifest.labels if output_of(manifest).gives_sets else ()
    return ReadOptions(
        task=manifest.task,
        label_set=labels,
        numbers=manifest.number is not None,
        has_ratings=manifest.number is not None and manifest.number.is_rating,
        reads_rows=manifest.has_row_votes,
        **manifest.columns.model_dump(),
    )


def model_hints(bundle: Bundle) -> ReadOptions:
    """Return those of a whole model, which may have several targets."""
    targets = tuple(
        replace(reading_hints(model.manifest), label_column=rule.name)
        for rule, model in bundle.targets
    )
    others = tuple(rule.name for rule, _ in bundle.targets)
    return replace(reading_hints(bundle.manifest), targets=targets, other_label_columns=others)
