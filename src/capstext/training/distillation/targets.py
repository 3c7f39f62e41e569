"""Texts with a teacher's probabilities."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from capstext.data.corpus import Corpus, TaggedCorpus
from capstext.data.splits import text_hashes
from capstext.text.bags import Floats


@dataclass(frozen=True)
class TeacherTargets:
    corpus: Corpus  # its labels are stand-ins
    shares: Floats  # [texts or words, labels]
    temperature: float  # what the teacher's scores were divided by, as the student's must be
    origins: NDArray[np.uint64]  # [examples, 2], the hashes of the texts that each was made from
    is_cut_short: bool  # by the time limit

    def without(self, scored: Corpus, *, keeping: Corpus) -> Self:
        """Without the scored texts and all made from them, unless they are in `keeping` too."""
        hashes = np.setdiff1d(text_hashes(scored), text_hashes(keeping))
        is_kept = ~np.isin(np.c_[self.origins, text_hashes(self.corpus)], hashes).any(1)
        rows = is_kept
        if isinstance(self.corpus, TaggedCorpus):
            rows = np.repeat(is_kept, list(map(len, self.corpus.sentences)))
        kept = self.corpus.select(np.flatnonzero(is_kept).tolist())
        return replace(self, corpus=kept, shares=self.shares[rows], origins=self.origins[is_kept])
