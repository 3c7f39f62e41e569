import pickle

import numpy as np
import pandas as pd
import pytest
import toy
import toy_rows
from joblib import Parallel, delayed
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer
from sklearn.utils import estimator_checks

import capstext
from capstext.sklearn import CapsuleClassifier, CapsuleRegressor

QUICK = CapsuleClassifier(vectors="none", set=toy.QUICK | {"refit": False})
OF_ROWS = {"vectors": "none", "set": toy_rows.SETTINGS}


def test_a_grid_search_over_a_pipeline_on_a_frame():
    texts, labels = toy.texts(120)
    frame = pd.DataFrame({"id": range(120), "text": texts}, index=range(500, 620))
    pipeline = make_pipeline(FunctionTransformer(lambda rows: rows["text"]), clone(QUICK))
    grid = {"capsuleclassifier__arch": ["capsule", "cnn"]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss", error_score="raise")
    search.fit(frame, pd.Series(labels, index=frame.index))
    assert search.classes_.tolist() == sorted(toy.CUES) and search.best_score_ > -0.6
    assert search.predict(frame[:3]).tolist() == labels[:3]


def test_worker_processes_can_train_and_predict(classifier):
    assert cross_val_score(QUICK, *toy.texts(360), cv=2, n_jobs=2).min() > 0.9
    jobs = (delayed(classifier.predict)([cue]) for cue in ("soup", "rain"))
    assert Parallel(2)(jobs) == [["food"], ["weather"]]


@pytest.mark.parametrize("names", [[10, 9, -1], [2.0, 1.0, 0.0], ["a", "A", "a,b"]])
def test_classes_come_back_as_they_were_given(names):
    texts, _ = toy.texts(90)
    estimator = pickle.loads(pickle.dumps(clone(QUICK).fit(np.array(texts), names * 30)))
    assert estimator.classes_.tolist() == sorted(names)
    assert estimator.predict(["soup", "goal", "rain"]).tolist() == names
    assert estimator.predict_proba(["soup"]).argmax() == sorted(names).index(names[0])


def test_a_blank_cell_is_allowed_and_the_model_keeps_the_names(tmp_path):
    texts, labels = toy.texts(90)
    estimator = clone(QUICK).set_params(set=toy.QUICK | {"class_weights": {"weather": 2}})
    estimator.fit(pd.DataFrame({"subject": ["hello", None] * 45, "body": texts}), labels)
    assert estimator.predict([]).tolist() == []
    estimator.model_.save(tmp_path)
    assert capstext.load(tmp_path).explain(["a storm"])[0].label == "weather"
    assert estimator.model_._pipeline.manifest.label_weights == (1, 1, 2)


def test_an_indicator_matrix():
    texts, sets = toy.mixed_texts(300)
    table = MultiLabelBinarizer(classes=["none", *toy.CUES]).fit_transform(sets)
    estimator = clone(QUICK).fit(texts, table)
    assert estimator.score(texts, table) > 0.9
    assert estimator.predict_proba(texts)[:, 0].max() == 0


def test_an_indicator_matrix_with_at_most_one_label_a_text():
    texts, labels = toy.texts(150)
    table = np.array([[label == "food", label == "sport"] for label in labels], int)
    assert clone(QUICK).fit(texts, table).score(texts, table) > 0.95


def test_a_presets_own_settings_are_taken():
    settings = {"branches": 1, "epochs": 1, "class_weights": {2: 5}}
    estimator = CapsuleClassifier(preset="paper", arch="cnn", vectors="none", set=settings)
    config = estimator.fit(toy.texts(30)[0], [1, 2, 3] * 10).model_._pipeline.manifest.config
    assert (config.branches, config.class_weights) == (1, {"2": 5})


def test_misuse():
    assert is_classifier(QUICK)
    with pytest.raises(NotFittedError):
        QUICK.predict(["soup"])
    with pytest.raises(capstext.CapstextError, match="raw text"):
        clone(QUICK).fit(np.eye(4), [0, 1, 0, 1])
    with pytest.raises(capstext.CapstextError, match="one string"):
        clone(QUICK).fit("soup", [0, 1, 0, 1])


def test_one_setting_can_be_searched_and_a_frames_columns_are_kept():
    estimator = clone(QUICK).set_params(set__epochs=1, seed=3)
    assert estimator.set == QUICK.set | {"epochs": 1} and QUICK.set["epochs"] > 1
    texts, labels = toy.texts(30)
    estimator.fit(pd.DataFrame({"title": texts, "body": texts}), labels)
    assert estimator.feature_names_in_.tolist() == ["title", "body"]
    assert estimator.n_features_in_ == 2
    for names in ["title"], ["body", "title"], ["title", "body", "label"]:
        with pytest.raises(ValueError, match="feature names should match"):
            estimator.predict(pd.DataFrame(dict.fromkeys(names, texts)))
    assert len(estimator.predict(pd.DataFrame({"a": texts, "b": texts}))) == 30
    assert not hasattr(estimator.fit(texts, labels), "feature_names_in_")


@pytest.mark.parametrize("names", [[10, -1], ["usual", "rare"]])
def test_a_model_of_several_parts_keeps_uneven_classes(names, encoders, tmp_path):
    texts, cues = toy.texts(120)
    rows = [row for row, cue in enumerate(cues) if cue != "food" or row < 30]
    texts, classes = [texts[row] for row in rows], [names[cues[row] == "food"] for row in rows]
    settings = {"encoder": encoders["plain"], "epochs": 6, "holdout": 0.4, "scored_examples": 0}
    fitted = CapsuleClassifier(preset="auto", vectors="none", set=settings).fit(texts, classes)
    estimator = pickle.loads(pickle.dumps(fitted))
    assert estimator.score(texts, classes) > 0.9
    estimator.model_.save(tmp_path)
    saved = capstext.load(tmp_path)
    assert saved._pipeline.bundle.later_parts
    assert estimator.predict(texts).tolist() == saved.predict(texts)
    assert saved.labels == estimator.classes_.tolist()
    np.testing.assert_allclose(
        estimator.predict_proba(texts), saved.predict_proba(texts), atol=1e-6
    )
    for effort in "quick", "balanced":
        assert capstext.load(tmp_path, effort=effort).validation["weakest"]["label"] in names


@pytest.mark.parametrize("kind", [CapsuleClassifier, CapsuleRegressor])
def test_the_checks_of_scikit_learn_that_need_no_numeric_input(kind):
    for check in (
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_valid_tag_types,
        estimator_checks.check_mixin_order,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_estimators_unfitted,
    ):
        check(kind.__name__, kind())


def test_a_frame_gives_fields_and_features():
    frame, new = (pd.DataFrame(toy_rows.tickets(240, seed)) for seed in (0, 1))
    columns = ["tier", "subject", "body"]
    estimator = CapsuleClassifier(feature_columns=["tier"], **OF_ROWS)
    estimator = pickle.loads(pickle.dumps(estimator.fit(frame[columns], frame.priority == "high")))
    # That needs the subject's topic, and not the body's, together with the tier.
    assert estimator.score(new[columns], new.priority == "high") > 0.9
    expected = estimator.model_.predict_proba(new)
    for given in new[columns].to_numpy(), new[columns[::-1]].to_dict("records"):
        np.testing.assert_allclose(estimator.predict_proba(given), expected, atol=1e-6)
    with pytest.raises(capstext.CapstextError, match="tier"):
        estimator.predict(new.body)
    with pytest.raises(capstext.CapstextError, match="Did you mean 'tier'"):
        clone(estimator).set_params(feature_columns="teir").fit(frame[columns], frame.priority)
    with pytest.raises(capstext.CapstextError, match=r"'rating' .* feature_columns"):
        clone(estimator).fit(frame[[*columns, "rating"]], frame.priority)


def test_the_regressor_gives_numbers_and_intervals():
    frame, new = (pd.DataFrame(toy_rows.tickets(200, seed)) for seed in (0, 1))
    estimator = CapsuleRegressor(**OF_ROWS).fit(frame.body, frame.rating.round().astype(int))
    assert is_regressor(estimator) and estimator.score(new.body, new.rating) > 0.8
    values, (lows, highs) = estimator.predict(new.body), estimator.predict_interval(new.body).T
    assert (lows <= values).all() and (values <= highs).all() and (highs - lows).mean() < 2.5
    assert np.mean((lows <= new.rating.round()) & (new.rating.round() <= highs)) > 0.75
    assert estimator.predict([]).shape == (0,)
    with pytest.raises(ValueError, match="NaN"):
        clone(estimator).fit(["a", "b"], [1, np.nan])


def test_the_regressor_learns_several_targets_from_an_array():
    frame = pd.DataFrame(toy_rows.tickets(160))
    frame["seats"] = np.arange(160) % 17
    X = frame[["body", "seats"]].to_numpy()
    y = np.column_stack([frame.rating, 1000 + 10 * frame.seats])
    estimator = CapsuleRegressor(feature_columns=-1, **OF_ROWS).fit(X, y)
    assert (np.abs(estimator.predict(X) - y).mean(0) < [0.5, 10]).all()
    assert estimator.predict_interval(X[:3]).shape == (3, 2, 2)
