import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from capstext import metrics
from capstext.data.intervals import fold_interval


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("bcde")), min_size=1))
def test_scores_agree_with_scikit_learn(pairs):
    truth, predicted = map(list, zip(*pairs, strict=True))
    result = metrics.score(truth, predicted, np.ones(len(truth)), majority="a")
    expected = reference.precision_recall_fscore_support(truth, predicted, zero_division=0)
    actual = [[s.precision, s.recall, s.f1, s.count] for s in result.per_label.values()]
    np.testing.assert_allclose(actual, np.transpose(expected))
    assert result.macro_f1 == pytest.approx(expected[2].mean())
    assert result.accuracy == pytest.approx(reference.accuracy_score(truth, predicted))
    assert result.majority_baseline == truth.count("a") / len(truth)
    assert result.confusion[truth[0]][predicted[0]] == pairs.count(pairs[0])


def test_calibration_error_worked_by_hand():
    # One bin is 90% sure and half right; the other is 50% sure and all right.
    confidences, correct = np.array([0.9, 0.9, 0.5, 1.0]), np.array([True, False, True, True])
    assert metrics.calibration_error(confidences, correct) == pytest.approx((0.8 + 0.5) / 4)


def test_the_fold_interval_is_students_or_wilsons_whichever_is_wider():
    spread = 4.303 * 0.1 / 3**0.5
    assert fold_interval([0.5, 0.6, 0.7], 3000, 4.303) == pytest.approx(
        (0.6 - spread, 0.6 + spread)
    )
    assert fold_interval([1.0, 1.0], 20, 12.7) == pytest.approx((0.8389, 1), abs=1e-4)


def test_numbers_are_listed_in_numeric_order():
    assert sorted(["b", "10", "a", "9", 2], key=metrics.label_order) == [2, "9", "10", "a", "b"]
