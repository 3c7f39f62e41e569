"""Take scikit-learn's `y` in, and give its classes to a model that learned their numbers."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from capstext.data.labels import Label
from capstext.data.values import as_list, columns_of, is_table, plain
from capstext.inference.model import Model, pipeline_of
from capstext.storage.bundle import Bundle
from capstext.storage.manifest import Validation


def as_targets(y: object) -> ArrayLike | sparse.sparray:
    """Convert the frames and columns that scikit-learn does not know to arrays."""
    is_pandas = hasattr(y, "iloc")
    if y is None or is_pandas or sparse.issparse(y) or isinstance(y, np.ndarray):
        return y
    if is_table(y):
        return np.array(list(columns_of(y).values())).T
    labels = as_list(y, "the labels")
    return [plain(label) if hasattr(label, "as_py") else label for label in labels]


def names_of(classes: NDArray[np.generic]) -> list[Label]:
    return [each if isinstance(each, int | str) else str(each) for each in classes.tolist()]


def with_labels(model: Model, labels: tuple[Label, ...], class_weights: object) -> Model:
    """Put the user's labels in place of the numbers that a model was trained on."""
    names = dict(zip(model.labels, labels, strict=True))

    def renamed_scores(scores: Validation) -> Validation:
        if not scores.weakest:
            return scores
        weakest = scores.weakest.model_copy(update={"label": names[scores.weakest.label]})
        return scores.model_copy(update={"weakest": weakest})

    def renamed_part(part: Bundle) -> Bundle:
        manifest, blend = part.manifest, part.manifest.blend
        if blend:
            scores = {effort: renamed_scores(each) for effort, each in blend.validations.items()}
            blend = blend.model_copy(update={"validations": scores})
        renamed = manifest.changed(
            labels=labels,
            config=manifest.config.model_copy(update={"class_weights": class_weights}),
            validation=manifest.validation and renamed_scores(manifest.validation),
            blend=blend,
        )
        return part.with_manifest(renamed)

    bundle = pipeline_of(model).bundle
    later_parts = tuple(map(renamed_part, bundle.later_parts))
    return Model(replace(renamed_part(bundle), later_parts=later_parts))
