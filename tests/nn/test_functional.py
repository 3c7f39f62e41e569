import pytest
import torch

from capstext.errors import CapstextError
from capstext.nn import margin_loss, squash


def test_squash_keeps_direction_and_shrinks_length():
    s = torch.tensor([[3.0, 4.0], [0.0, 1.0]])
    expected = torch.tensor([[0.6 * 25 / 26, 0.8 * 25 / 26], [0.0, 0.5]])
    torch.testing.assert_close(squash(s), expected)
    torch.testing.assert_close(squash(s.T, dim=0), expected.T)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_squash_has_finite_gradients_at_zero(dtype):
    s = torch.zeros(2, 3, dtype=dtype, requires_grad=True)
    v = squash(s)
    v.sum().backward()
    assert v.dtype == dtype
    assert not v.any()
    assert s.grad.isfinite().all()


def test_squash_does_not_overflow_in_half_precision():
    assert squash(torch.tensor([300.0, 0.0]).half()).tolist() == [1, 0]


def test_margin_loss_by_hand():
    lengths = torch.tensor([[0.7, 0.3], [0.05, 0.95]])
    expected = (0.2**2 + 0.5 * 0.2**2 + 0) / 2
    assert margin_loss(lengths, torch.tensor([0, 1])).item() == pytest.approx(expected)
    assert margin_loss(lengths, torch.eye(2)).item() == pytest.approx(expected)
    strict = margin_loss(lengths[:1], torch.tensor([0]), upper=1, lower=0, absent_weight=1)
    assert strict.item() == pytest.approx(0.18)


@pytest.mark.parametrize(
    ("lengths", "target"),
    [
        (torch.ones(2, 3, 4), torch.tensor([0, 1])),
        (torch.ones(2, 3), torch.tensor([0, 1, 2])),
        (torch.ones(2, 3), torch.tensor([0.0, 1.0])),
    ],
)
def test_margin_loss_rejects_wrong_shapes(lengths, target):
    with pytest.raises(CapstextError):
        margin_loss(lengths, target)
