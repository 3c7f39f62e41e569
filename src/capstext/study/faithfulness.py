"""How far a classifier's probability falls without the words that a ranking puts first."""

import time
from collections.abc import Callable, Sequence

import numpy as np
import torch

from capstext.data.corpus import Corpus
from capstext.inference.pipeline import Pipeline
from capstext.scoring.explanation.occlusion import Occlusion
from capstext.scoring.explanation.routing import routing_terms_of
from capstext.scoring.explanation.terms import OPEN, Floats
from capstext.study.records import Ranking
from capstext.text.bags import Bags, Integers, spans
from capstext.text.windows import WINDOW_WORDS
from capstext.training.fitting.batches import Batches
from capstext.training.fitting.examples import Examples
from capstext.training.fitting.networks import restore_network

LEAVING_OUT = "leaving out"  # the ranking that every model has, and the others are set against
_DELETED = 3  # words of each text
_BATCH = 64

Weigher = Callable[[], Floats | None]  # gives a weight for each word, [words], if it can


def rankings(pipeline: Pipeline, texts: Sequence[str]) -> dict[str, Ranking]:
    """Measure each ranking that the model allows, on the texts that it reads in one window."""
    scorer, output = pipeline.labeller.scorer, pipeline.output
    numbered, tables = scorer.look_up(map(str.split, texts))
    longest = min(scorer.featuriser.max_length or WINDOW_WORDS, WINDOW_WORDS)
    (rows,) = np.nonzero((numbered.sizes > _DELETED) & (numbered.sizes <= longest))
    if not len(rows):
        return {}
    whole = numbered.take(rows)
    before = output.probabilities(scorer.score_numbered(whole, tables))
    labels = before.argmax(1)
    pairs = np.stack([labels, np.full(len(rows), OPEN)], 1)

    weighers: dict[str, Weigher] = {}
    if terms := routing_terms_of(pipeline.bundle.network, scorer, output, 1):
        weighers["exact terms"] = lambda: terms(whole, tables, pairs).words[:, 0]
    occlusion = Occlusion(output, scorer, max_length=scorer.featuriser.max_length)
    weighers[LEAVING_OUT] = lambda: occlusion.of_texts(whole, tables, pairs).words[:, 0]
    weighers["attention weights"] = _attention(pipeline, [texts[row] for row in rows.tolist()])
    weighers["random"] = lambda: np.random.default_rng(0).random(len(whole.ids))

    found = {}
    for name, weigh in weighers.items():
        started = time.process_time()
        weights = weigh()
        if weights is not None:
            seconds = (time.process_time() - started) / len(rows)
            after = output.probabilities(scorer.score_numbered(_shortened(whole, weights), tables))
            fall = np.take_along_axis(before - after, labels[:, None], 1).mean()
            found[name] = Ranking(fall=float(fall), cpu_seconds=seconds)
    return found


def _shortened(texts: Bags, weights: Floats) -> Bags:
    """Delete each text's words of the highest weights."""
    by_weight: Integers = np.lexsort((-weights, texts.owners()))
    deleted = by_weight[texts.starts[:, None] + np.arange(_DELETED)]
    return Bags.of(np.delete(texts.ids, deleted.ravel()), texts.sizes - _DELETED)


def _attention(pipeline: Pipeline, texts: list[str]) -> Weigher:
    """Read a head's attention in torch, as no saved graph gives it."""
    featuriser, transformer = pipeline.scorer.featuriser, pipeline.scorer.transformer
    network = restore_network(pipeline.bundle.network, featuriser)
    examples = Examples.of(Corpus("classify", [], []).unanswered(texts), featuriser)
    batches, windows = Batches(examples, featuriser, torch.device("cpu")), examples.windows

    @torch.no_grad()
    def weigh() -> Floats | None:
        if transformer:
            batches.keep_states(transformer)
        plan, weights = batches.plan(_BATCH), np.empty(len(windows.ids))
        for rows, (inputs, _) in zip(plan, batches.tensors(plan), strict=True):
            own = network.head.attention_weights(network.encode(inputs), inputs.mask)
            if own is None:
                return None
            weights[spans(windows.starts[rows], windows.sizes[rows])] = own[inputs.mask].numpy()
        return weights

    return weigh
