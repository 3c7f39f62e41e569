"""A head for tags that join several columns, of which there may be thousands."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from capstext.nn.onnx.graph import Value
from capstext.nn.onnx.layers import GraphInputs
from capstext.nn.parts import Head
from capstext.text.tag_parts import PART_SCALE, first_values, parts_of


class JointHead(Head):
    """The usual head scores the first column. The rest add a linear term for each of their parts.

    A rare tag so borrows from all those that share its case, its number or its XPOS.
    """

    first_of: Tensor  # [tags], the number of each one's first value
    part_ids: Tensor  # [total], the tags' parts laid end to end
    part_starts: Tensor  # [tags]

    def __init__(self, first: Callable[[int], Head], features: int, tags: Sequence[str]) -> None:
        """`first` builds a word head for a number of labels."""
        super().__init__()
        firsts, parts = first_values(tags), parts_of(tags)
        self.labels, self.first = len(tags), first(int(firsts.max()) + 1)
        rows = int(parts.ids.max()) + 1
        self.parts = nn.Parameter(torch.zeros(rows, features + 1))  # the last is a bias
        buffers = {"first_of": firsts, "part_ids": parts.ids, "part_starts": parts.starts}
        for name, numbers in buffers.items():
            self.register_buffer(name, torch.tensor(numbers), persistent=False)

    def forward(self, encoded: Tensor, mask: Tensor) -> Tensor:
        weight, bias = self._linear()
        firsts: Tensor = self.first(encoded, mask)
        # One product does both, and its gradient is far quicker than that of a gather.
        choice = nn.functional.one_hot(self.first_of).to(weight.dtype)
        both = torch.cat([encoded[mask], firsts], 1), torch.cat([weight, choice], 1)
        return nn.functional.linear(*both, bias)

    def to_onnx(self, encoded: Value, inputs: GraphInputs) -> Value:
        weight, bias = self._linear()
        words, firsts = encoded.reshape(-1, weight.shape[1]), self.first.to_onnx(encoded, inputs)
        joined = torch.cat([weight, nn.functional.one_hot(self.first_of)], 1)
        return words.op("Concat", firsts, axis=1).op("Gemm", joined.T, bias)

    def _linear(self) -> tuple[Tensor, Tensor]:
        """Return each tag's weights, [tags, features], and its bias."""
        sums = nn.functional.embedding_bag(self.part_ids, self.parts, self.part_starts, mode="sum")
        return sums[:, :-1] * PART_SCALE, sums[:, -1]
