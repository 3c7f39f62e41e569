"""Weigh the logits of a model's parts on held-out data."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from capstext.outputs.scores import HeldOut
from capstext.storage.manifest import Manifest, Stage
from capstext.text.bags import Floats
from capstext.text.sequences import Doubles
from capstext.training.objectives import objective_of
from capstext.training.objectives.calibration import MAX_SCORES

# What held-out data tends to choose, and how far it is expected to stray from that.
_USUAL_OF_LAST = 0.95
_USUAL_OF_EARLIER = 0.05
_DEVIATION = 0.2

QUICK_STAGE = Stage(weights=(1.0,))


def usual_stage(parts: int, manifest: Manifest) -> Stage:
    weights = (*[_USUAL_OF_EARLIER] * (parts - 1), _USUAL_OF_LAST)
    # Of a word that it never saw, the quick part knows only the spelling and the neighbours.
    unseen_weights = (*[0.0] * (parts - 1), 1.0) if manifest.task == "tag" else ()
    return Stage(weights=weights, unseen_weights=unseen_weights)


def fit_stage(
    of_parts: Sequence[Floats], held_out: HeldOut, manifest: Manifest, *, fits_prior: bool
) -> Stage:
    """Find the most probable weights for the parts' logits, each [rows, labels]."""
    parts = len(of_parts)
    usual = usual_stage(parts, manifest)
    rows = slice(None, None, 1 + of_parts[0].size // MAX_SCORES)
    loss = objective_of(manifest).loss_of_logits(held_out.truth[rows])

    # The fitted values are the weights, then any for unseen words, and last the prior's.
    terms = [part[rows].astype(float) for part in of_parts]
    if held_out.unseen is not None:
        is_unseen = held_out.unseen[rows, None]
        terms = [*(term * ~is_unseen for term in terms), *(term * is_unseen for term in terms)]
    terms.append(np.broadcast_to(manifest.log_frequencies, terms[0].shape))
    stacked = np.stack(terms, -1)  # [rows, labels, values]
    expected = np.array([*usual.weights, *usual.unseen_weights, 0.0])

    def cost_and_gradient(values: Doubles) -> tuple[float, Doubles]:
        total, slopes = loss(stacked @ values)
        strays = (values - expected) / _DEVIATION
        gradient = np.einsum("rl,rlv->v", slopes, stacked) + strays / _DEVIATION
        return total + float(strays @ strays) / 2, gradient

    bounds = [*[(0, None)] * (len(expected) - 1), (None, None) if fits_prior else (0, 0)]
    *weights, prior = minimize(cost_and_gradient, expected, jac=True, bounds=bounds).x.tolist()
    return Stage(weights=weights[:parts], unseen_weights=weights[parts:], prior=prior)
