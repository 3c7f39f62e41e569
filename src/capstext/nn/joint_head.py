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
        first_of = first_values(tags)
        parts = parts_of(tags)
        self.labels = len(tags)
        self.first = first(int(first_of.max()) + 1)
        part_count = int(parts.ids.max()) + 1
        self.parts = nn.Parameter(torch.zeros(part_count, features + 1))  # the last is a bias
        buffers = {"first_of": first_of, "part_ids": parts.ids, "part_starts": parts.starts}
        for name, numbers in buffers.items():
            self.register_buffer(name, torch.tensor(numbers), persistent=False)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        weight, bias = self._linear()
        first_scores: Tensor = self.first(states, mask)  # [words, first values]
        # One product also adds each tag's first score. Its gradient is far quicker than a gather's.
        picks_first = nn.functional.one_hot(self.first_of).to(weight.dtype)  # [tags, first values]
        joined_inputs = torch.cat([states[mask], first_scores], 1)
        joined_weight = torch.cat([weight, picks_first], 1)
        return nn.functional.linear(joined_inputs, joined_weight, bias)

    def to_onnx(self, states: Value, inputs: GraphInputs) -> Value:
        weight, bias = self._linear()
        words = states.reshape(-1, weight.shape[1])
        joined_inputs = words.op("Concat", self.first.to_onnx(states, inputs), axis=1)
        joined_weight = torch.cat([weight, nn.functional.one_hot(self.first_of)], 1)
        return joined_inputs.op("Gemm", joined_weight.T, bias)

    def _linear(self) -> tuple[Tensor, Tensor]:
        """Return each tag's weights, [tags, features], and its bias."""
        sums = nn.functional.embedding_bag(self.part_ids, self.parts, self.part_starts, mode="sum")
        return sums[:, :-1] * PART_SCALE, sums[:, -1]
