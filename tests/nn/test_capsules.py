import pytest
import torch

import capstext.nn
from capstext.errors import CapstextError
from capstext.nn import ClassCapsules, PrimaryCapsules, squash


def test_public_names():
    names = {"dynamic_routing", "squash", "margin_loss", "PrimaryCapsules", "ClassCapsules"}
    assert set(capstext.nn.__all__) == names


@pytest.mark.parametrize(
    ("options", "zeros", "positions"),
    [
        ({}, (0, 0), 11),
        ({"stride": 2}, (0, 0), 6),
        ({"width": 4}, (1, 2), 11),
        ({"width": 5, "stride": 2}, (2, 2), 6),
        ({"width": 3, "padding": "valid"}, (0, 0), 9),
        ({"width": 3, "padding": 2}, (2, 2), 13),
    ],
)
def test_primary_capsules_are_a_squashed_convolution(options, zeros, positions):
    layer = PrimaryCapsules(5, capsules=3, dimensions=4, **options)
    features = torch.randn(2, 11, 5)
    channels = layer.convolution(torch.nn.functional.pad(features.mT, zeros)).mT
    torch.testing.assert_close(layer(features), squash(channels.reshape(2, positions, 3, 4)))


@pytest.mark.parametrize("shape", [(2, 5), (2, 4, 6), (2, 2, 5)])
def test_primary_capsules_reject_wrong_inputs(shape):
    with pytest.raises(CapstextError, match="3 or more positions, 5"):
        PrimaryCapsules(5, width=3, padding="valid")(torch.zeros(shape))


def test_layers_reject_wrong_options():
    with pytest.raises(CapstextError, match="padding"):
        PrimaryCapsules(5, padding="full")
    with pytest.raises(CapstextError, match="iterations"):
        ClassCapsules(2, 3, 4, iterations=0)


@pytest.mark.parametrize("iterations", [1, 3])
@pytest.mark.parametrize("shape", [(5, 2, 3), (5, 6, 2, 3)])
def test_couplings_sum_to_one_over_outputs_and_explain_the_result(shape, iterations):
    layer = ClassCapsules(2, 3, 4, iterations=iterations, bias=True, weight_std=1)
    u, mask = torch.randn(shape), torch.rand(shape[:-1]) > 0.3
    v, couplings = layer(u, mask, return_couplings=True)
    torch.testing.assert_close(couplings.sum(-1), mask.float())
    votes = torch.einsum("...ij,...ik,ijkd->...ijd", couplings, u, layer.weight)
    totals = layer.bias + votes.flatten(1, -3).sum(1)
    torch.testing.assert_close(layer.totals(u, mask), totals)
    torch.testing.assert_close(v, squash(totals))
    torch.testing.assert_close(layer(u, mask), v)


def test_bias_is_optional_and_starts_at_its_length():
    assert list(ClassCapsules(2, 3, 4).state_dict()) == ["weight"]
    torch.testing.assert_close(
        ClassCapsules(2, 3, 4, bias=True).bias.norm(dim=-1), torch.full((4,), 0.7)
    )
