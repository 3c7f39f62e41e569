"""What a network on frozen word states learns in closed form, before any gradient step."""

from collections.abc import Sequence

import numpy as np
import torch

from capstext.data.corpus import Corpus
from capstext.nn.networks import Network
from capstext.nn.states import Standardiser
from capstext.text.featuriser import Featuriser
from capstext.training.describing.pile import Lesson
from capstext.training.fitting.batches import Batches
from capstext.training.fitting.examples import Examples
from capstext.training.fitting.state_cache import StateCache

_SAMPLED_WORDS = 4000


@torch.no_grad()
def standardise(network: Network, train: Batches) -> None:
    """Scale the states' dimensions by an even sample of the training words."""
    sample = train.spaced_states(_SAMPLED_WORDS)
    _standardiser_of(network).fit(torch.from_numpy(sample).float())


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
    examples = train.examples
    table = np.eye(len(names)) if examples.soft_targets is None else examples.soft_targets
    targets = table[examples.targets.ids] * examples.row_weights()[:, None]  # [texts, labels]

    # A label without a name gets a stand-in, which is then left out.
    is_named = torch.tensor([bool(name) for name in names])
    name_corpus = Corpus("classify", [], []).unanswered([name or "a" for name in names])
    name_batches = Batches(Examples.of(name_corpus, featuriser), featuriser, torch.device("cpu"))
    name_batches.keep_states(cache)

    standardiser = _standardiser_of(network)
    text_means = standardiser(torch.from_numpy(train.mean_states()))
    name_means = standardiser(torch.from_numpy(name_batches.mean_states()))
    network.votes.fit(text_means, torch.from_numpy(targets).float(), name_means, is_named)


def take_lesson(network: Network, lesson: Lesson) -> None:
    """Do in place of both of those, where descriptions and a pile of texts have been learned."""
    assert network.votes
    lesson.teach(_standardiser_of(network), network.votes)


def _standardiser_of(network: Network) -> Standardiser:
    standardiser = network.get_submodule("embedder.standardiser")
    assert isinstance(standardiser, Standardiser)
    return standardiser
