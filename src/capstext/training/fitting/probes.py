"""Measure a network while it trains."""

import numpy as np
import torch

from capstext.nn.networks import Network
from capstext.training.fitting.batches import Batches
from capstext.training.objectives.objective import Objective
from capstext.training.objectives.targets import IGNORED

_DEV_BATCH_SIZE = 64
_SAMPLED_BATCHES = 12
_SAMPLED_BATCH_SIZE = 8
_MARGIN = 0.15  # of the baseline's errors, so that a lead on the sample is not chance


@torch.no_grad()
def accuracy_and_loss(network: Network, dev: Batches, objective: Objective) -> tuple[float, float]:
    network.eval()
    right = 0
    loss = 0.0
    plan = dev.plan(_DEV_BATCH_SIZE)
    for batch, (inputs, given) in zip(plan, dev.tensors(plan), strict=True):
        scores = network(inputs)
        targets = dev.examples.complete_partial_tags(given, batch, scores)
        right += objective.count_right(scores, targets)
        loss += float(objective.summed_loss(scores, targets))
    rows = max(dev.examples.labelled_rows(), 1)
    return right / rows, loss / rows


@torch.no_grad()
def beats_commonest_answer(
    network: Network, batches: Batches, objective: Objective, random: np.random.Generator
) -> bool:
    """Tell from a sample whether a network has learned more than which answer is the commonest."""
    network.eval()
    plan = batches.plan(_SAMPLED_BATCH_SIZE, random)[:_SAMPLED_BATCHES]
    sample = list(batches.tensors(plan))
    scores = torch.cat([network(inputs) for inputs, _ in sample])
    answers = objective.harden(torch.cat([targets for _, targets in sample]))
    is_labelled = (answers.reshape(len(answers), -1) != IGNORED).all(1)
    scores, answers = scores[is_labelled], answers[is_labelled]
    _, answer_counts = np.unique(answers.numpy(force=True), axis=0, return_counts=True)
    baseline = max(answer_counts, default=0)
    needed = baseline + _MARGIN * (len(answers) - baseline)
    return bool(objective.count_right(scores, answers) >= needed)
