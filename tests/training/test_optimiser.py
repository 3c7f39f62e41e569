import copy

import torch

from capstext.config import Config
from capstext.nn.encoders import ConvolutionEncoder
from capstext.training.fitting.optimiser import AdamW


def test_it_takes_the_same_steps_as_torchs_own():
    torch.manual_seed(0)
    ours = ConvolutionEncoder(8, Config(dropout=0))
    theirs = copy.deepcopy(ours)
    inputs = torch.randn(4, 6, 8), torch.ones(4, 6, dtype=torch.bool)
    optimiser = AdamW(ours.parameters(), weight_decay=0.1)
    reference = torch.optim.AdamW(theirs.parameters(), lr=0.01, weight_decay=0.1)
    for _ in range(3):
        optimiser.step(ours(*inputs).square().mean(), 0.01)
        reference.zero_grad()
        theirs(*inputs).square().mean().backward()
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
