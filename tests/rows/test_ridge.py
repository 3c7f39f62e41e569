import numpy as np

from capstext.training.rows.ridge import held_out_errors


def test_diluting_the_features_gains_nothing_where_the_targets_are_noise():
    random = np.random.default_rng(0)
    features = random.normal(size=(200, 100))
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    gram, noise = features @ features.T, random.normal(size=(200, 3))
    whole, diluted = (held_out_errors(share * gram, noise).mean() for share in (1, 0.2))
    assert whole < 1.03 * diluted
    signal = features[:, :3] * 10
    assert held_out_errors(gram, signal).mean() < 0.1 * whole
