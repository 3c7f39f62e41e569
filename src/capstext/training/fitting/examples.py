"""A corpus as arrays of word numbers, with its targets."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from capstext.data.corpus import Corpus
from capstext.text.bags import Bags, Floats, Integers
from capstext.text.featuriser import Featuriser
from capstext.text.windows import cut_windows
from capstext.training.objectives.targets import IGNORED, PartialTags, Targets


@dataclass(frozen=True, kw_only=True)
class Examples:
    """Texts or sentences, the long ones cut into windows."""

    words: list[str]  # distinct; the first stands for padding
    windows: Bags  # of positions in `words`
    targets: Bags  # for each window, its one row's target, or a target for each of its words
    soft_targets: Floats | None  # [kinds, labels]. If there are any, each target is a row of them.
    weights: Floats | None  # [windows], with a mean of about 1
    partial_tags: PartialTags | None  # its kinds are laid out as the targets are

    @classmethod
    def of(cls, corpus: Corpus, featuriser: Featuriser, targets: Targets | None = None) -> Self:
        """Number a corpus's words. Examples that are only to be read need no `targets`."""
        unit = corpus.unit
        numbers = featuriser.numbers()
        inputs = numbers.number(unit.chunks(corpus.inputs)).first(featuriser.max_length)
        windows = cut_windows(inputs)
        rows = unit.rows_of(windows)
        if targets is None:
            targets = Targets.ignored(corpus.row_counts().sum())
        partial_tags = None
        if targets.partial:
            partial_tags = targets.partial._replace(kinds=targets.partial.kinds[rows])
        weights = None
        if corpus.weights:
            scaled = np.array(corpus.weights) / max(corpus.weights)  # so that no sum overflows
            weights = (scaled / scaled.mean()).astype(np.float32)[windows.owners]
        return cls(
            words=["a", *numbers.words[1:]],
            windows=Bags(inputs.ids, windows.sizes, windows.starts),
            targets=Bags.of(targets.numbers[rows], unit.row_counts(windows.sizes)),
            soft_targets=targets.table,
            weights=weights,
            partial_tags=partial_tags,
        )

    def complete_partial_tags(
        self,
        targets: torch.Tensor,
        windows: Integers,
        scores: torch.Tensor,
        random: np.random.Generator | None = None,
    ) -> torch.Tensor:
        """Give each partial tag the best of its possible labels, or with `random` a likely one.

        `targets`, [rows], and `scores`, [rows, labels], are those of these windows. Drawing by the
        model's own probabilities follows the gradient of their sum.
        """
        if self.partial_tags is None:
            return targets
        all_kinds = Bags(self.partial_tags.kinds, self.targets.sizes, self.targets.starts)
        kinds = all_kinds.take(windows).ids
        rows = np.flatnonzero(kinds >= 0)
        merits = scores.numpy(force=True)[rows]
        if random:
            merits = merits + random.gumbel(size=merits.shape)
        is_possible = self.partial_tags.possible[kinds[rows]]
        completed = targets.numpy(force=True).copy()
        completed[rows] = np.where(is_possible, merits, -np.inf).argmax(1)
        return torch.from_numpy(completed).to(targets.device)

    def row_weights(self, windows: Integers | slice = slice(None)) -> Floats:
        """Return the weight of each row of these windows."""
        weights = np.ones(len(self.windows), np.float32) if self.weights is None else self.weights
        return np.asarray(weights[windows].repeat(self.targets.sizes[windows]))

    def labelled_rows(self) -> int:
        return int((self.targets.ids != IGNORED).sum())

    def word_counts(self) -> Integers:
        return np.bincount(self.windows.ids, minlength=len(self.words))
