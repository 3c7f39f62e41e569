"""What a network on frozen word states learns in closed form, before any gradient step."""

from collections.abc import Sequence

import numpy as np
import torch

from capstext.data.corpus import Corpus
from capstext.nn.networks import Network
from capstext.text.featuriser import Featuriser
from capstext.training.fitting.examples import Batches, Examples
from capstext.training.fitting.state_cache import StateCache

_SAMPLED_WORDS = 4000


@torch.no_grad()
def standardise(network: Network, train: Batches) -> None:
    assert train.contexts is not None
    sample = train.contexts[:: 1 + len(train.contexts) // _SAMPLED_WORDS]
    network.get_submodule("embedder.standardiser").fit(torch.from_numpy(sample).float())  # type: ignore[operator]


@torch.no_grad()
def fit_linear_votes(
    network: Network,
    train: Batches,
    names: Sequence[str],
    featuriser: Featuriser,
    cache: StateCache,
) -> None:
    """Fit the votes to the training texts and to the labels' `names`, of which some are empty."""
    assert network.votes
    examples, is_named = train.examples, torch.tensor(list(map(bool, names)))
    table = np.eye(len(names)) if examples.soft_targets is None else examples.soft_targets
    targets = table[examples.targets.ids] * examples.row_weights()[:, None]
    texts = Corpus("classify", [], []).unanswered([name or "a" for name in names])
    named = Batches(Examples.of(texts, featuriser, []), featuriser, torch.device("cpu"))
    named.keep_states(cache)
    scale = network.get_submodule("embedder.standardiser")
    means, name_means = (scale(torch.from_numpy(each.mean_states())) for each in (train, named))
    network.votes.fit(means, torch.from_numpy(targets).float(), name_means, is_named)
