"""Dynamic routing as Sabour et al. (2017) write it: build every vote, then iterate.

The tests' reference and the benchmark's baseline. It shares no code with the package.
"""

import torch


def textbook_squash(s):
    squared = s.square().sum(-1, keepdim=True)
    return s * torch.sqrt(squared + 1e-12) / (1 + squared)


def textbook_routing(u, weight, iterations=3, mask=None, activation=None, bias=None):
    """Takes the arguments of `capstext.nn.dynamic_routing` and gives v [batch, J, D]."""
    if mask is not None:
        mask = mask if mask.dim() == u.dim() - 1 else mask[..., None].expand(u.shape[:-1])
        activation = mask.to(u.dtype) if activation is None else activation * mask
    # With shared matrices, every position's capsules are simply more inputs.
    votes = torch.einsum("...ik,ijkd->...ijd", u, weight).flatten(1, -3)
    logits = votes.new_zeros(votes.shape[:-1])
    for iteration in range(iterations):
        couplings = logits.softmax(-1)
        if activation is not None:
            couplings = couplings * activation.flatten(1)[..., None]
        totals = (couplings[..., None] * votes).sum(1)
        v = textbook_squash(totals if bias is None else totals + bias)
        if iteration < iterations - 1:
            logits = logits + (votes * v[:, None]).sum(-1)
    return v
