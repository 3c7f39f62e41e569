"""The scikit-learn estimators."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from capstext.api.estimator_columns import ColumnRoles, columns_in, joined_texts
from capstext.api.estimator_labels import as_targets, names_of, with_labels
from capstext.api.settings import given_settings
from capstext.api.training import train
from capstext.data.labels import Label, label_number
from capstext.data.user_types import ColumnName, FilePath, Labels, Texts
from capstext.data.values import is_table
from capstext.families.settings import validated
from capstext.inference.model import Model, pipeline_of
from capstext.runtime.keywords import naming_also, naming_keywords
from capstext.training.label_names import NamedNumber

__all__ = ["CapsuleClassifier", "CapsuleRegressor"]

_SETTING_PREFIX = "set__"
_KEYWORDS = "preset", "arch", "vectors", "seed", "device", "set"  # that go to `train`


class _CapsuleEstimator(BaseEstimator):  # type: ignore[misc]
    """The parameters, and the reading of `X`, that both estimators have."""

    # The pickles of 0.2 lack these two, and their models read a row's cells as one text.
    feature_columns: ColumnName | Sequence[ColumnName] | None = None
    _roles: ColumnRoles | None = None

    def __init__(
        self,
        *,
        preset: str | None = None,
        arch: str | None = None,
        vectors: FilePath | None = None,
        seed: int | None = None,
        device: str = "cpu",
        set: Mapping[str, object] | None = None,
        feature_columns: ColumnName | Sequence[ColumnName] | None = None,
    ) -> None:
        self.preset = preset
        self.arch = arch
        self.vectors = vectors
        self.seed = seed
        self.device = device
        self.set = set
        self.feature_columns = feature_columns

    def set_params(self, **params: object) -> Self:
        """Set parameters.

        Args:
            **params: Their new values. A name such as `set__epochs` changes one setting, and
                keeps the rest.

        Returns:
            This estimator.

        Examples:
            >>> CapsuleClassifier(set={"width": 64}).set_params(set__epochs=5).set
            {'width': 64, 'epochs': 5}
        """
        settings = {}
        for name in list(params):
            if name.startswith(_SETTING_PREFIX):
                settings[name.removeprefix(_SETTING_PREFIX)] = params.pop(name)
        super().set_params(**params)
        if settings:
            self.set = {**(self.set or {}), **settings}
        return self

    def _trained(self, X: Texts, answers: Mapping[str, list[Any]], **keywords: Any) -> Model:
        """Train on each target's `answers`, and record the columns."""
        columns = columns_in(X)
        roles = ColumnRoles.of(columns, self.feature_columns)
        own = {name: getattr(self, name) for name in _KEYWORDS}
        # Other estimators are quiet too, since a search fits many.
        model = train(**roles.training_data(columns, answers), **own | keywords, quiet=True)
        self._roles = roles
        self._record_feature_names(X)
        return model

    def _record_feature_names(self, X: Texts) -> None:
        """Record a data frame's columns. Plain texts have none, as for a vectoriser."""
        for name in "feature_names_in_", "n_features_in_":
            if hasattr(self, name):
                delattr(self, name)
        if _frame_columns(X) is not None:
            validate_data(self, X, skip_check_array=True)

    def _rows(self, X: Texts) -> list[str]:
        self._check_input(X)
        columns = columns_in(X)
        return self._roles.rows(columns) if self._roles else joined_texts(columns)

    def _check_input(self, X: Texts) -> None:
        """Refuse a frame with other columns than in `fit`, unless they are only all renamed."""
        check_is_fitted(self)
        columns = _frame_columns(X)
        if columns is None or not hasattr(self, "feature_names_in_"):
            return
        fitted = set(self.feature_names_in_)
        are_all_renamed = len(columns) == len(fitted) and fitted.isdisjoint(map(str, columns))
        if not are_all_renamed:
            validate_data(self, X, skip_check_array=True, reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.one_d_array = True
        tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        return tags


class CapsuleClassifier(ClassifierMixin, _CapsuleEstimator):  # type: ignore[misc]
    """A classifier of raw texts, whose parameters are keywords of `capstext.train`.

    Args:
        preset: "fast", "few-shot", "accurate" or "paper". The default, "auto", has several parts.
        arch: The network, such as "capsule" or "cnn".
        vectors: Pretrained word vectors: a file, "hf:OWNER/NAME", or "none" to download nothing.
        seed: The seed of every random choice.
        device: "cpu", "cuda", "cuda:1" and so on, or "auto".
        set: Settings by name, such as {"epochs": 10}. In a search, `set__epochs` names one.
        feature_columns: The columns of `X` that hold a category or a number, by name or by place
            from 0. Each other column is a field of text.

    Attributes:
        classes_: The classes, in the order of the columns of `predict_proba`.
        model_: The trained `capstext.Model`, which explains and saves.
        feature_names_in_: The columns' names, if `fit` was given a data frame.
        n_features_in_: How many those are.

    Examples:
        >>> from capstext.sklearn import CapsuleClassifier
        >>> texts = ["a fine film", "a dull film", "fine acting", "dull acting"] * 10
        >>> labels = ["good", "bad"] * 20
        >>> estimator = CapsuleClassifier(vectors="none", set={"holdout": 0}).fit(texts, labels)
        >>> estimator.predict(["fine music", "dull music"]).tolist()
        ['good', 'bad']
    """

    @naming_also(_KEYWORDS)
    def fit(self, X: Texts, y: Labels, sample_weight: Iterable[float] | None = None) -> Self:
        """Train the model.

        Args:
            X: Raw texts: a list, an array, a series, or a table with a column for each field.
            y: A label for each text, or an indicator matrix [texts, classes].
            sample_weight: How much each text counts.

        Returns:
            This estimator.

        Examples:
            >>> estimator = CapsuleClassifier(vectors="none", set={"holdout": 0})
            >>> estimator.fit(["a fine film", "a dull film"] * 10, [1, 0] * 10).classes_
            array([0, 1])
        """
        targets = as_targets(y)
        check_classification_targets(targets)
        is_multi_label = type_of_target(targets) == "multilabel-indicator"
        # Classes go in by number, since capstext would merge those that differ only in case.
        answers: list[Any]
        if is_multi_label:
            indicators = targets.toarray() if hasattr(targets, "toarray") else np.asarray(targets)
            classes = np.arange(indicators.shape[1])
            names = names_of(classes)
            answers = [np.flatnonzero(row).tolist() for row in indicators]
        else:
            classes, numbers = np.unique(column_or_1d(targets, warn=True), return_inverse=True)
            names = names_of(classes)
            answers = [NamedNumber.of(number, names[number]) for number in numbers.tolist()]

        settings = given_settings(self.set, preset=self.preset, arch=self.arch)
        class_weights = validated(settings).class_weights
        if isinstance(class_weights, dict):
            settings["class_weights"] = {
                label_number(label, names): weight for label, weight in class_weights.items()
            }
        numbered_model = self._trained(
            X,
            {"label": answers},
            task="classify",
            # A separator makes the data multi-label even if no text happens to have two labels.
            label_separator=";" if is_multi_label else None,
            weights=sample_weight,
            set=settings,
        )

        # Pickles hold these attributes by name.
        self._columns = np.array(numbered_model.labels, int)  # each label's place in `classes_`
        self._several = is_multi_label
        self.classes_ = classes
        labels = tuple(names[number] for number in self._columns)
        self.model_ = with_labels(numbered_model, labels, class_weights)
        return self

    @naming_keywords
    def predict_proba(self, X: Texts) -> NDArray[np.float64]:
        """Give the probability of every class.

        Args:
            X: Raw texts, as for `fit`.

        Returns:
            An array [texts, classes], in the order of `classes_`.

        Examples:
            >>> estimator = CapsuleClassifier(vectors="none", set={"holdout": 0})
            >>> estimator = estimator.fit(["a fine film", "a dull film"] * 10, [1, 0] * 10)
            >>> estimator.predict_proba(["fine"]).shape
            (1, 2)
        """
        rows = self._rows(X)
        # The model lacks any class that had no example to learn from.
        learned = np.asarray(self.model_.predict_proba(rows), float)
        if not self._several:
            learned /= learned.sum(1, keepdims=True)
        probabilities = np.zeros((len(learned), len(self.classes_)))
        probabilities[:, self._columns] = learned
        return probabilities

    @naming_keywords
    def predict(self, X: Texts) -> NDArray[np.generic]:
        """Classify texts.

        Args:
            X: Raw texts, as for `fit`.

        Returns:
            A class for each text, or an indicator matrix [texts, classes] if `fit` was given one.

        Examples:
            >>> estimator = CapsuleClassifier(vectors="none", set={"holdout": 0})
            >>> estimator = estimator.fit(["a fine film", "a dull film"] * 10, [1, 0] * 10)
            >>> estimator.predict(["fine", "dull"])
            array([1, 0])
        """
        rows = self._rows(X)
        if not self._several:
            # With uneven classes, the model's answer is not always the likeliest.
            place_of = dict(zip(self.model_.labels, self._columns, strict=True))
            answers = cast("list[Label]", self.model_.predict(rows))
            chosen: NDArray[np.generic] = self.classes_[[place_of[label] for label in answers]]
            return chosen
        label_sets = self.model_.predict(rows)
        indicators = np.zeros((len(label_sets), len(self.classes_)), int)
        for row, numbers in zip(indicators, label_sets, strict=True):
            row[np.array(numbers, int)] = 1
        return indicators

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class CapsuleRegressor(RegressorMixin, _CapsuleEstimator):  # type: ignore[misc]
    """Estimates numbers from raw texts. Its parameters are those of `CapsuleClassifier`.

    Args:
        preset: "fast", "few-shot", "accurate" or "paper". The default, "auto", has several parts.
        arch: The network, such as "capsule" or "cnn".
        vectors: Pretrained word vectors: a file, "hf:OWNER/NAME", or "none" to download nothing.
        seed: The seed of every random choice.
        device: "cpu", "cuda", "cuda:1" and so on, or "auto".
        set: Settings by name, such as {"epochs": 10}. In a search, `set__epochs` names one.
        feature_columns: The columns of `X` that hold a category or a number, by name or by place
            from 0. Each other column is a field of text.

    Attributes:
        model_: The trained `capstext.Model`, which explains and saves.
        feature_names_in_: The columns' names, if `fit` was given a data frame.
        n_features_in_: How many those are.

    Examples:
        >>> from capstext.sklearn import CapsuleRegressor
        >>> texts = ["a fine film", "a dull film", "fine acting", "dull acting"] * 10
        >>> estimator = CapsuleRegressor(vectors="none", set={"holdout": 0})
        >>> estimator.fit(texts, [5, 1] * 20).predict(["a fine film"]).round().tolist()
        [5.0]
    """

    @naming_also(_KEYWORDS)
    def fit(self, X: Texts, y: ArrayLike, sample_weight: Iterable[float] | None = None) -> Self:
        """Train the model.

        Args:
            X: Raw texts: a list, an array, a series, or a table with a column for each field.
            y: A number for each text, or [texts, targets].
            sample_weight: How much each text counts.

        Returns:
            This estimator.

        Examples:
            >>> estimator = CapsuleRegressor(vectors="none", set={"holdout": 0})
            >>> estimator.fit(["a fine film", "a dull film"] * 10, [4.5, 1] * 10).model_.task
            'regress'
        """
        if y is None:
            raise ValueError("CapsuleRegressor requires y to be passed, but the target y is None")
        numbers = check_array(as_targets(y), ensure_2d=False, dtype=float, input_name="y")
        names = ["value"]
        if numbers.ndim > 1:
            names = list(columns_in(y if is_table(y) else numbers.astype(object)))
        answers = dict(zip(names, numbers.reshape(len(numbers), -1).T.tolist(), strict=True))
        self.model_ = self._trained(X, answers, task="regress", weights=sample_weight)
        self._shape: tuple[int, ...] = numbers.shape[1:]  # of one text's answer
        return self

    @naming_keywords
    def predict(self, X: Texts) -> NDArray[np.float64]:
        """Estimate the numbers.

        Args:
            X: Raw texts, as for `fit`.

        Returns:
            A number for each text, or [texts, targets] if `fit` was given that.

        Examples:
            >>> estimator = CapsuleRegressor(vectors="none", set={"holdout": 0})
            >>> estimator = estimator.fit(["a fine film", "a dull film"] * 10, [4.5, 1] * 10)
            >>> fine, dull = estimator.predict(["fine", "dull"])
            >>> print(fine > dull)
            True
        """
        return self._figures(X, "value")[..., 0]

    @naming_keywords
    def predict_interval(self, X: Texts) -> NDArray[np.float64]:
        """Give intervals that should hold 90% of the true numbers.

        Args:
            X: Raw texts, as for `fit`.

        Returns:
            The low and the high end of each: [texts, 2], or [texts, targets, 2].

        Examples:
            >>> estimator = CapsuleRegressor(vectors="none", set={"holdout": 0})
            >>> estimator = estimator.fit(["a fine film", "a dull film"] * 10, [4.5, 1] * 10)
            >>> estimator.predict_interval(["fine"]).shape
            (1, 2)
        """
        return self._figures(X, "low", "high")

    def _figures(self, X: Texts, *names: str) -> NDArray[np.float64]:
        rows = self._rows(X)
        answers = self.model_.annotate(rows)
        if pipeline_of(self.model_).targets:
            answers = [own for answer in answers for own in answer.values()]
        figures = np.array([[answer[name] for name in names] for answer in answers], float)
        return figures.reshape(len(rows), *self._shape, len(names))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _frame_columns(X: object) -> list[object] | None:
    if hasattr(X, "shape") and hasattr(X, "columns"):
        return list(X.columns)
    return None
