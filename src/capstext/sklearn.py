"""A scikit-learn estimator."""

import os
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from capstext.api.training import train
from capstext.data.checks import checked_texts
from capstext.data.labels import label_number
from capstext.data.values import are_records, as_list, columns_of, is_table, plain
from capstext.errors import CapstextError
from capstext.families.settings import gather_settings, validated
from capstext.inference.model import Model, pipeline_of
from capstext.runtime.keywords import naming_also
from capstext.training.label_names import NamedNumber

__all__ = ["CapsuleClassifier"]


class CapsuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A text classifier whose parameters are keywords of `capstext.train`.

    X holds raw texts: a list, an array, a series, or a table whose columns are joined. y holds a
    label per text, or is an indicator matrix. After `fit`, `model_` explains and saves.
    """

    def __init__(
        self,
        *,
        preset: str | None = None,
        arch: str | None = None,
        vectors: str | os.PathLike[str] | None = None,
        seed: int | None = None,
        device: str = "cpu",
        set: Mapping[str, Any] | None = None,
    ) -> None:
        self.preset = preset
        self.arch = arch
        self.vectors = vectors
        self.seed = seed
        self.device = device
        self.set = set

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A name such as `set__epochs` changes one setting, and keeps the rest."""
        settings = {key[5:]: params.pop(key) for key in list(params) if key.startswith("set__")}
        super().set_params(**params)
        if settings:
            self.set = {**(self.set or {}), **settings}
        return self

    @naming_also(["preset", "arch", "vectors", "seed", "device", "set"])
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_classification_targets(y := _targets(y))
        answers: list[Any]
        if multi_label := type_of_target(y) == "multilabel-indicator":
            table = y.toarray() if sparse.issparse(y) else np.asarray(y)
            classes = np.arange(table.shape[1])
            answers = [np.flatnonzero(row).tolist() for row in table]
        else:
            classes, numbers = np.unique(column_or_1d(y, warn=True), return_inverse=True)
            answers = numbers.tolist()
        # Classes go in by number, since capstext would merge those that differ only in case.
        names = [x if isinstance(x, int | str) else str(x) for x in classes.tolist()]
        settings = gather_settings(None, self.set, preset=self.preset, arch=self.arch)
        if isinstance(weights := validated(settings).class_weights, dict):
            settings["class_weights"] = {label_number(x, names): w for x, w in weights.items()}
        if not multi_label:
            answers = [NamedNumber.of(number, names[number]) for number in answers]
        options = self.get_params() | {"set": settings, "weights": sample_weight}
        # A separator makes the data multi-label even if no text happens to have two labels.
        separator = ";" if multi_label else None
        model = train(_texts(X), answers, task="classify", label_separator=separator, **options)
        bundle = pipeline_of(model).bundle
        self._columns = np.array(bundle.manifest.labels, int)
        self._several = multi_label  # pickles of earlier releases hold it by this name
        self.classes_ = classes
        self._note_columns(X)
        config = bundle.manifest.config.model_copy(update={"class_weights": weights})
        labels = tuple(names[number] for number in self._columns)
        self.model_ = Model(
            bundle.with_manifest(bundle.manifest.changed(labels=labels, config=config))
        )
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return probabilities, [texts, classes], in the order of `classes_`."""
        self._check(X)
        known = self.model_.predict_proba(_texts(X)).astype(float)
        probabilities = np.zeros((len(known), len(self.classes_)))
        probabilities[:, self._columns] = (
            known if self._several else known / known.sum(1, keepdims=True)
        )
        return probabilities

    def predict(self, X: Any) -> Any:
        self._check(X)
        if not self._several:
            return self.classes_[self.predict_proba(X).argmax(1)]
        sets = self.model_.predict(_texts(X))
        table = np.zeros((len(sets), len(self.classes_)), int)
        for row, numbers in zip(table, sets, strict=True):
            row[numbers] = 1
        return table

    def _note_columns(self, X: Any) -> None:
        """Record a data frame's columns. Plain texts have none, as for a vectoriser."""
        for name in "feature_names_in_", "n_features_in_":
            if hasattr(self, name):
                delattr(self, name)
        if _is_frame(X):
            validate_data(self, X, skip_check_array=True)

    def _check(self, X: Any) -> None:
        """Refuse a frame with other columns than in `fit`, unless they are only all renamed."""
        check_is_fitted(self)
        if hasattr(self, "feature_names_in_") and _is_frame(X):
            names = set(self.feature_names_in_)
            if len(X.columns) != len(names) or names & set(map(str, X.columns)):
                validate_data(self, X, skip_check_array=True, reset=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags


def _is_frame(X: Any) -> bool:
    return hasattr(X, "shape") and hasattr(X, "columns")


def _texts(X: Any) -> list[str]:
    is_numeric = isinstance(X, np.ndarray) and X.dtype.kind in "fiu"
    if is_numeric or sparse.issparse(X):
        raise CapstextError("CapsuleClassifier reads raw text. Put no vectoriser before it.")
    if is_table(X):
        columns = list(columns_of(X).values())
    elif getattr(X, "ndim", 1) > 1:
        columns = np.asarray(X, object).T.tolist()
    elif are_records(items := as_list(X)):
        keys = dict.fromkeys(key for record in items for key in record)
        columns = [[record.get(key) for record in items] for key in keys]
    else:
        return checked_texts(items)
    rows = zip(*map(checked_texts, columns), strict=True)
    return ["\n".join(filter(None, cells)) for cells in rows]


def _targets(y: Any) -> Any:
    """Convert the frames and columns that scikit-learn does not know to arrays."""
    if sparse.issparse(y) or isinstance(y, np.ndarray) or hasattr(y, "iloc") or y is None:
        return y
    if is_table(y):
        return np.array(list(columns_of(y).values())).T
    labels = as_list(y, "the labels")
    return [plain(label) if hasattr(label, "as_py") else label for label in labels]
