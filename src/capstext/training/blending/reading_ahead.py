"""Let the encoders read their texts while another part trains."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from capstext.scoring.word_inputs import new_featuriser
from capstext.text.bags import Integers
from capstext.training.fitting.batches import Batches
from capstext.training.fitting.examples import Examples
from capstext.training.rows.network_texts import network_corpus
from capstext.training.run import TrainingRun


@contextmanager
def encoding_meanwhile(*runs: TrainingRun) -> Iterator[None]:
    """Have frozen encoders read all their texts, while the caller trains on one thread."""
    threads = torch.get_num_threads()
    with ExitStack() as readers:
        for run in runs:
            assert run.pretrained.states
            readers.enter_context(run.pretrained.states.reading_ahead(*_all_pieces(run)))
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def _all_pieces(run: TrainingRun) -> tuple[Integers, Integers]:
    context = run.context
    featuriser = new_featuriser(context.manifest, run.pretrained.sources.pretrained)
    last = run.plan.fits[-1]  # it trains on, or is scored on, all that any fit reads
    texts = last.train.unanswered(
        [*last.train.inputs, *(last.scored.inputs if last.scored else [])]
    )
    texts = network_corpus(texts, context.manifest)
    return Batches(Examples.of(texts, featuriser), featuriser, context.device).all_pieces()
