"""A head for tags that join several columns, of which there may be thousands."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import accumulate, chain

import torch
from torch import Tensor, nn

from capstext.nn.onnx.graph import Value
from capstext.nn.onnx.layers import GraphInputs
from capstext.nn.parts import Head

_PART_SCALE = 0.2  # a tag sums many rows, each of which takes a full step of the optimiser
_LONGEST_POSITIONAL = 20


class JointHead(Head):
    """The usual head scores the first column. The rest add a linear term for each of their parts.

    A rare tag so borrows from all those that share its case, its number or its XPOS. Values and
    parts are numbered as they first occur, so a model that gains tags keeps its rows.
    """

    first_of: Tensor  # [tags], the number of each one's first value
    part_ids: Tensor  # [total], the tags' parts laid end to end
    part_starts: Tensor  # [tags]

    def __init__(self, first: Callable[[int], Head], features: int, tags: Sequence[str]) -> None:
        """`first` builds a word head for a number of labels."""
        super().__init__()
        parts = [list(_parts(tag)) for tag in tags]
        firsts, ids = _numbered(tag.partition(" ")[0] for tag in tags), _numbered(chain(*parts))
        self.labels, self.first = len(tags), first(max(firsts) + 1)
        self.parts = nn.Parameter(torch.zeros(max(ids) + 1, features + 1))  # the last is a bias
        starts = [0, *accumulate(map(len, parts[:-1]))]
        for name, numbers in ("first_of", firsts), ("part_ids", ids), ("part_starts", starts):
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
        return sums[:, :-1] * _PART_SCALE, sums[:, -1]


def _parts(tag: str) -> Iterator[Hashable]:
    """List the tag, its later values, and their features or, as in `Ncsmn`, their letters."""
    first, *values = tag.split(" ")
    yield tag
    for column, value in enumerate(values):
        yield column, value
        if "=" in value or "|" in value or "+" in value:
            for feature in value.replace("+", "|").split("|"):
                yield column, "feature", feature
                yield column, "feature", feature, first
        elif len(value) <= _LONGEST_POSITIONAL:
            yield from ((column, place, value[0], letter) for place, letter in enumerate(value))


def _numbered(items: Iterable[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(item, len(numbers)) for item in items]
