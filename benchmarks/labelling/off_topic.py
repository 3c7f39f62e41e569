"""How well novelty, and confidence, tell off-topic texts from ordinary ones."""

from statistics import fmean

from sklearn.metrics import roc_auc_score

from benchmarks.datasets import SETS
from benchmarks.labelling.encodings import Bench


def novelty(bench: Bench, name: str, preset: str, seed: int) -> dict[str, float]:
    train, scored = SETS[name].split(bench.data, bench.split)
    model = bench.train(train, preset, seed)
    usual, odd = (model.annotate(x, max_novelty=0.95) for x in (scored.inputs, bench.off_topic()))
    is_odd = [False] * len(usual) + [True] * len(odd)
    return {
        "AUROC of novelty": 100 * roc_auc_score(is_odd, [x.novelty for x in usual + odd]),
        "of confidence": 100 * roc_auc_score(is_odd, [-x.confidence for x in usual + odd]),
        "ordinary answered": 100 * fmean(each.label is not None for each in usual),
        "off-topic turned away": 100 * fmean(each.label is None for each in odd),
    }
