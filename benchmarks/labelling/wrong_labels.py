"""Change some labels, and count how many `audit` and cleanlab find."""

import random
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler, normalize

import capstext
from benchmarks.datasets import SETS, Examples
from benchmarks.labelling.encodings import Bench
from capstext.formats.labelled import read_corpus
from capstext.labelling.audit import audit_corpus
from capstext.labelling.auditing.auditor import find_doubts
from capstext.labelling.auditing.gathering import gather_evidence
from capstext.labelling.judge import judge_for
from capstext.scoring.text_vectors import Words
from capstext.text.featuriser import Featuriser
from capstext.text.spans import spans_of
from capstext.training.blending import budget

NOISES = "random", "similar", "none"
_SAMPLED_ROWS = 1500
_LOWERED_PIECES_PER_WORD = 0.45  # a budget for about a third of the text
_FILTERS = (  # cleanlab's, with its default first
    *("prune_by_noise_rate", "prune_by_class", "both", "confident_learning"),
    *("predicted_neq_given", "low_normalized_margin", "low_self_confidence"),
)


def texts(bench: Bench, name: str, variant: str, seed: int) -> dict[str, float]:
    """A variant is a kind of noise, and after a comma the system that looks for it."""
    noise, system = variant.split(", ")
    train, dev = SETS[name].split(bench.data, "dev")
    examples = dev.first_of_each(10) if bench.split == "dev" else train
    given = _spoiled(examples, noise, seed)
    wrong = {row for row, label in enumerate(examples.labels) if label != given[row]}
    if system == "cleanlab":
        lists = _cleanlab(bench, examples.inputs, given, seed)
        scores = [_scores(listed, wrong) for listed in lists]
        return scores[0] | ({"F1 of best filter": max(x["F1"] for x in scores)} if wrong else {})
    found = audit_corpus(read_corpus(examples.inputs, given), {"seed": seed}, bench.encoder)
    return _scores({each.index for each in found}, wrong)


def tags(bench: Bench, name: str, noise: str, seed: int) -> dict[str, float]:
    train, dev = SETS[name].split(bench.data, "dev")
    examples = dev.take(range(len(train))) if bench.split == "dev" else train
    places = [(row, n) for row, own in enumerate(examples.labels) for n in range(len(own))]
    flat = Examples(places, [examples.labels[row][n] for row, n in places])
    spoiled = dict(zip(places, _spoiled(flat, noise, seed), strict=True))
    given = [[spoiled[row, n] for n in range(len(x))] for row, x in enumerate(examples.labels)]
    listed = {(x.index, x.token) for x in capstext.audit(examples.inputs, given, seed=seed)}
    return _scores(listed, {(r, n) for r, n in places if given[r][n] != examples.labels[r][n]})


def beyond_budget(bench: Bench, name: str, noise: str, seed: int) -> dict[str, float]:
    """Lower the encoder's budget, so that a small file is audited as a large one would be.

    The quick part's own opinion, from the same run, is what the encoder's review has to beat.
    """
    data_set = SETS[name]
    examples = data_set.split(bench.data, "dev")[0].spaced(_SAMPLED_ROWS)
    if data_set.task == "spans":
        given = _spoiled_entities(examples, seed)
    elif data_set.task == "label sets":
        given = _spoiled_sets(examples, seed)
    else:
        given = _spoiled(examples, noise, seed)
    wrong = {row for row, label in enumerate(examples.labels) if label != given[row]}
    encoder = None if data_set.task == "spans" else bench.encoder
    judge = judge_for(read_corpus(examples.inputs, given), {"seed": seed}, encoder)
    pieces = _LOWERED_PIECES_PER_WORD * judge.plan.data.summary.words.total()
    with patch.object(budget, "USUAL_PIECES", pieces):
        evidence = gather_evidence(judge)
    reviewed, alone = (
        _scores({x.index for x in find_doubts(judge.corpus, judge.plan.manifest, each)}, wrong)
        for each in (evidence, evidence._replace(review=None))
    )
    return reviewed | {"F1 of the quick part": alone["F1"]}


def _spoiled_sets(examples: Examples, seed: int) -> list[frozenset[str]]:
    """In a tenth of the sets, put another label in place of one."""
    draw, given = random.Random(seed), list(examples.labels)
    names = frozenset().union(*given)
    for row in draw.sample(range(len(given)), len(given) // 10):
        swapped = {draw.choice(sorted(given[row])), draw.choice(sorted(names - given[row]))}
        given[row] ^= swapped
    return given


def _spoiled_entities(examples: Examples, seed: int) -> list[list[str]]:
    """Give a tenth of the entities another type, or none."""
    draw, given = random.Random(seed), [list(tags) for tags in examples.labels]
    entities = [(tags, span) for tags in given for span in spans_of(tags)]
    types = sorted({tags[span.start][2:] for tags, span in entities})
    for tags, span in draw.sample(entities, len(entities) // 10):
        other = draw.choice([None, *(name for name in types if name != tags[span.start][2:])])
        for word in range(span.start, span.end):
            tags[word] = tags[word][:2] + other if other else "O"
    return given


def _spoiled(examples: Examples, noise: str, seed: int) -> list[str]:
    """Change a tenth of the labels: to any other, or to the one whose texts are most alike."""
    draw, given, names = random.Random(seed), list(examples.labels), sorted(set(examples.labels))
    if noise == "similar":  # by their words, so that no system's own encoder chooses
        words = TfidfVectorizer(sublinear_tf=True).fit_transform(examples.inputs)
        centres = normalize(np.equal.outer(names, given) @ words)
        nearest = (centres @ centres.T - 2 * np.eye(len(names))).argmax(1)
    for row in draw.sample(range(len(given)), 0 if noise == "none" else len(given) // 10):
        if noise == "similar":
            given[row] = names[nearest[names.index(given[row])]]
        else:
            given[row] = draw.choice([name for name in names if name != given[row]])
    return given


def _cleanlab(bench: Bench, texts: list[str], given: list[str], seed: int) -> list[set[int]]:
    """Run each filter on logistic regression over the same states, with the best penalty."""
    from cleanlab.filter import find_label_issues

    featuriser = Featuriser("words", bench.encoder.sources.pretrained)
    words = Words.of(map(str.split, texts), featuriser)
    means = words.means(words.states(featuriser, bench.encoder.states))
    left, lengths, _ = np.linalg.svd(normalize(StandardScaler().fit_transform(means)), False)
    rows, targets = left * lengths, np.unique(given, return_inverse=True)[1]  # only rotated
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    fits = (
        cross_val_predict(model, rows, targets, cv=folds, method="predict_proba")
        for model in (LogisticRegression(C=cost, max_iter=300) for cost in (3, 10, 30, 100, 300))
    )
    probabilities = min(fits, key=lambda each: log_loss(targets, each))
    marks = (find_label_issues(targets, probabilities, filter_by=x, n_jobs=1) for x in _FILTERS)
    return [set(np.flatnonzero(each).tolist()) for each in marks]


def _scores(listed: set[Any], wrong: set[Any]) -> dict[str, float]:
    found, counts = len(listed & wrong), {"changed": len(wrong), "listed": len(listed)}
    if not wrong:
        return counts
    return counts | {
        "precision": 100 * found / max(len(listed), 1),
        "recall": 100 * found / len(wrong),
        "F1": 200 * found / (len(listed) + len(wrong)),
    }
