"""Fit the models of where tokens and sentences end."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from capstext.text.bags import Integers
from capstext.text.gaps import Atoms, Columns, GapModel, Lexicon, features, prior, slots


class GapSettings(NamedTuple):
    """The features of one model of gaps, and how it is fitted."""

    # Between commas. Letters name attributes, and numbers count atoms from the one before the gap.
    templates: str
    shared: str  # what every template also has
    rule: str  # the attribute that says what the rules do
    penalty: float  # on the squares of the weights
    eagerness: float  # what is added to the log odds after fitting


TOKENS = GapSettings(
    ",q0,q0 k0 k1,q0 w0,q0 w1,q0 c0,q0 l0 r1,w-1,w0,w1,w2,w-1 w0,w0 w1,w1 w2,w-1 w0 w1,w0 w1 w2"
    ",w-1 w1,w0 w2,k0 k1,o0 o1,k-1 g-1 k0 k1,k0 k1 g1 k2,o-1 g-1 o0 o1,o0 o1 g1 o2"
    ",o-1 g-1 o0 o1 g1 o2,w0 k1,k0 w1,w-1 g-1 w0 k1,k-1 g-1 w0 w1,w0 w1 g1 k2,k0 w1 g1 w2,w0 g-1"
    ",w1 g1,w0 g-1 w1 g1,e-1 w0,w0 p1,e0 w1,w1 p2,c0,l0 r1,l0 r1 c0,c-1 c0 c1,c0 k0 k1"
    ",l0 r1 c0 c-1 c1,t0 u1,t0 u1 c0,w0 c-1 c0,w1 c0 c1,w0 u1,t0 w1,t-1 t0 u1,t0 u1 u2",
    shared="g0",
    rule="q",
    penalty=2.0,
    eagerness=0.0,
)
SENTENCES = GapSettings(
    "g0,g0 k0,g0 w0,g0 k1,g0 w1,g0 k0 k1,g0 w0 k1,g0 w0 o1,g0 k0 w1,g0 w0 w1,w-1 g-1 w0 g0"
    ",o-1 g-1 w0 g0,o-1 g-1 w0 g0 k1,k-1 g-1 k0 g0 k1,g0 k0 k1 g1 k2,g0 w0 w1 g1 k2,g0 w0 o1 g1 o2"
    ",g0 w1 w2,k-2 g-2 o-1 g-1 w0 g0,w-2 g-2 o-1 w0,g0 k0 u1,g0 k0 k1 u1,g0 t0 u1,g0 t-1 k0 k1"
    ",g0 k0 u1 u2,g0 t-1 t0 u1,g0 w0 u1,g0 t0 w1,g0 k0 p1,g0 e0 k1,g0 k0 c0,g0 w1 u2,e-1 w0 g0"
    ",s0,s0 w0,s0 k1,s0 j-1 w0,j-1 w0 k1,s0 d0 k0,s0 d0 u1,s0 d0 w1,s0 d0 t0,s0 d0 k1 u1"
    ",w0 n0,w0 n1,w0 k1 n1,w0 n0 n1",
    shared="",
    rule="s",
    penalty=0.5,
    eagerness=0.5,  # ends are rare, so the penalty holds their odds down
)
# For text in which a stop and a capital say little: a script without case, say, or headings.
# It asks how long the word before is, what its ending suggests, and whether the next is a name.
WIDER_SENTENCES = SENTENCES._replace(
    templates=SENTENCES.templates
    + ",w0 g0 m-1,w0 g0 y-1,w0 g0 v-1,w0 g0 m-1 t-1,w0 g0 v-1 v1,g0 v0 v1,g0 y0,g0 v0"
    ",w0 g0 m1 g1 k2,w0 g0 g-2 k-2 m-1,w0 g0 b0,g0 b0,g0 k0 k1 b0,g0 v-1 v0 k1,g0 k0 v1 v2,s0 b0"
    ",a0,a0 k1,g0 k1 h1,g0 k0 k1 h1,g0 k1 w1,g0 v0 k1 h1,a0 k1 h1,g0 k0 k1 h1 k2,g0 k0 k1 h1 d0",
    rule="a",
)

_FOLDS = 10
_ITERATIONS = 80
_SPARSENESS = 16  # slots for each feature, so that an unseen feature rarely finds a weight
_MAX_BITS = 23
_MIN_WEIGHT = 0.003


def learn_lexicon(atoms: Atoms, is_cut: NDArray[np.bool_], tags: Integers) -> Lexicon:
    """Return the lexicon of a text's tokens, and add its attributes to the atoms.

    For those, each tenth of the text is looked up in the other tenths, so that training meets
    unknown words as new text does. `tags` has one for each atom.
    """
    (lasts,) = is_cut.nonzero()
    firsts = np.append(0, lasts[:-1] + 1)
    keys = np.zeros(len(lasts), np.uint64)  # each token's hash, or 0 if it has too many atoms
    for size, hashes in enumerate(atoms.runs()):
        fits = lasts - firsts == size
        keys[fits] = hashes[atoms.places[firsts[fits]]]
    length = len(atoms.columns["w"])
    folds = np.arange(length) * _FOLDS // length

    def lexicon(is_used: NDArray[np.bool_]) -> Lexicon:
        """List these of the tokens, each with its commonest tag."""
        pairs = Counter(zip(keys[is_used].tolist(), tags[firsts[is_used]].tolist(), strict=True))
        usual_tags: dict[int, int] = {}
        for (key, tag), _ in pairs.most_common():
            usual_tags.setdefault(key, tag)
        # Each token counts once for its endings, since an unknown one is like the rare ones.
        _, once = np.unique(keys[is_used], return_index=True)
        ends = lasts[is_used][once]
        for hashes in atoms.endings():
            pairs = Counter(
                zip(hashes[atoms.places[ends]].tolist(), tags[ends].tolist(), strict=True)
            )
            for (key, tag), _ in pairs.most_common():
                usual_tags.setdefault(key, tag)
        in_lower_case = firsts[is_used & atoms.are_lower_case()[firsts]]
        usual_tags |= dict.fromkeys(
            atoms.lower_case_keys()[atoms.places[in_lower_case]].tolist(), 1
        )
        known = sorted(usual_tags)
        known_tags = [usual_tags[key] for key in known]
        return Lexicon(np.array(known, np.uint64), np.array(known_tags, np.uint16))

    columns: Columns = {}
    for fold in range(_FOLDS):
        others = lexicon((keys > 0) & (folds[atoms.places[firsts]] != fold))
        is_in_fold = folds == fold
        for name, column in others.columns(atoms).items():
            columns.setdefault(name, column)
            columns[name][is_in_fold] = column[is_in_fold]
    atoms.columns |= columns
    return lexicon(keys > 0)


def fit_gaps(
    settings: GapSettings, atoms: Atoms, shares: Integers, is_boundary: NDArray[np.bool_]
) -> GapModel:
    """Fit a logistic regression to some gaps. Its weights say how far to stray from the rules.

    `shares` says how many gaps each one stands for, which is 0 if it is not used.
    """
    is_used = shares > 0
    shares = shares[is_used]
    penalty = settings.penalty
    templates = [f"{settings.shared} {own}".strip() for own in settings.templates.split(",")]
    columns = atoms.columns
    places = atoms.places[is_used]
    hashes = np.stack(list(features(templates, columns, places)), 1)  # [gaps, templates]
    bits = min((_SPARSENESS * len(np.unique(hashes)) + 1).bit_length(), _MAX_BITS)
    used, ids, counts = np.unique(slots(hashes, bits), return_inverse=True, return_counts=True)
    starts = np.arange(len(places) + 1) * len(templates)
    # Steps that suit common and rare features alike reach the optimum several times sooner.
    scales = (penalty + 0.02 * counts) ** -0.5
    matrix = csr_array((scales[ids.ravel()], ids.ravel(), starts), (len(places), len(used)))
    signs = np.where(is_boundary[is_used], 1.0, -1.0)
    penalties = penalty * scales**2
    offsets = prior(columns, settings.rule, places)

    def cost(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        """Return the penalised loss, and its gradient."""
        margins = signs * (matrix @ values + offsets)
        pulls = penalties * values
        loss = np.logaddexp(0, -margins) @ shares + pulls @ values / 2
        return loss, pulls - (shares * signs * expit(-margins)) @ matrix

    weights = np.zeros(len(used))
    if len(places):
        options = {"maxiter": _ITERATIONS, "maxcor": 5, "ftol": 1e-4}
        weights = minimize(cost, weights, jac=True, method="L-BFGS-B", options=options).x * scales
    # Every gap has one feature of the first template, which so serves as a bias.
    weights[np.unique(ids.reshape(hashes.shape)[:, 0])] += settings.eagerness
    kept = abs(weights) >= _MIN_WEIGHT
    return GapModel(
        templates=templates,
        rule=settings.rule,
        bits=bits,
        used=used[kept].astype(np.int32),
        weights=weights[kept].astype(np.float16),
    )
