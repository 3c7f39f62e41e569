"""A frozen sentence encoder under a linear model, with its penalty chosen by cross-validation."""

import numpy as np
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.peers.logistic import ENCODERS
from benchmarks.rows.sets import Rows, RowSet

_NAME, _PREFIX = ENCODERS["e5-base"]
_FEW_COLUMNS_WEIGHT = 10.0  # or a cosine would be lost among thousands of other columns


def predict(row_set: RowSet, train: Rows, scored: Rows) -> dict[str, list[object]]:
    """Give each target's answers to the scored rows."""
    features = _features(row_set, [*train, *scored], len(train))
    answers = {}
    for target in row_set.targets:
        truth = [row[target] for row in train]
        if row_set.metric == "accuracy":
            head = GridSearchCV(
                LogisticRegression(max_iter=300), {"C": [0.001, 0.01, 0.1, 1]}, cv=3
            )
            head.fit(features[: len(train)], truth)
        else:
            head = RidgeCV(np.geomspace(10, 1e5, 13))
            head.fit(features[: len(train)], list(map(float, truth)))
        answers[target] = head.predict(features[len(train) :]).tolist()
    return answers


def _features(row_set: RowSet, rows: Rows, trained: int) -> NDArray[np.float64]:
    """Give each field's vector. A pair also has |u - v|, u * v and their cosine."""
    encoder = SentenceTransformer(_NAME, device="cpu")
    many = [
        encoder.encode([_PREFIX + row[field] for row in rows], normalize_embeddings=True)
        for field in row_set.fields
    ]
    few = []
    if len(many) == 2:
        first, second = many
        many += [np.abs(first - second), first * second]
        few.append((first * second).sum(1, keepdims=True))
    if row_set.features:
        cells = [[row[name] for name in row_set.features] for row in rows]
        few.append(OneHotEncoder(sparse_output=False).fit_transform(cells))
    columns = np.hstack([*many, *few])
    columns = StandardScaler().fit(columns[:trained]).transform(columns)
    columns[:, sum(each.shape[1] for each in many) :] *= _FEW_COLUMNS_WEIGHT
    return np.asarray(columns)
