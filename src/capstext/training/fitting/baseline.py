"""Tell whether a network has learned more than which answer is the commonest."""

import numpy as np
import torch

from capstext.nn.networks import Network
from capstext.training.fitting.examples import IGNORED, Batches
from capstext.training.objectives import Softmax

_BATCHES, _BATCH_SIZE = 12, 8
_MARGIN = 0.15  # of the baseline's errors, so that a lead on the sample is not chance


@torch.no_grad()
def beats_commonest_answer(
    network: Network, batches: Batches, objective: Softmax, random: np.random.Generator
) -> bool:
    network.eval()
    sample = list(batches.tensors(batches.plan(_BATCH_SIZE, random)[:_BATCHES]))
    scores = torch.cat([network(inputs) for inputs, _ in sample])
    answers = objective.harden(torch.cat([targets for _, targets in sample]))
    is_labelled = (answers.reshape(len(answers), -1) != IGNORED).all(1)
    scores, answers = scores[is_labelled], answers[is_labelled]
    commonest = max(np.unique(answers.numpy(force=True), axis=0, return_counts=True)[1], default=0)
    wanted = commonest + _MARGIN * (len(answers) - commonest)
    return bool(objective.count_right(scores, answers) >= wanted)
