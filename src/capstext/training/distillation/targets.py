"""Texts with a teacher's probabilities."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from capstext.data.corpus import Corpus
from capstext.text.bags import Floats


@dataclass(frozen=True)
class TeacherTargets:
    corpus: Corpus  # it has no answers
    soft_targets: Floats  # [rows, labels]
    temperature: float  # what the teacher's scores were divided by, as the student's must be
    origins: NDArray[np.uint64]  # [examples, 2], masked hashes of the texts each was made from
    is_cut_short: bool  # by the time limit

    def without(self, scored: Corpus, *, keeping: Corpus) -> Self:
        """Drop the scored texts and all made from them, unless they are in `keeping` too."""
        hashes = np.setdiff1d(scored.masked_hashes(), keeping.masked_hashes())
        own_and_origins = np.column_stack([self.origins, self.corpus.masked_hashes()])
        is_kept = ~np.isin(own_and_origins, hashes).any(1)
        kept = self.corpus.select(np.flatnonzero(is_kept).tolist())
        rows = self.soft_targets[is_kept.repeat(self.corpus.row_counts())]
        return replace(self, corpus=kept, soft_targets=rows, origins=self.origins[is_kept])
