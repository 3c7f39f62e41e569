"""Fit the parts of a segmenter to some of a treebank's sentences."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from capstext.text.bags import Integers
from capstext.text.expander import Expander
from capstext.text.gaps import LINE_END, Atoms, GapModel
from capstext.text.segmenter import Learned, open_gaps
from capstext.text.words import known_form
from capstext.training.components.segmenter.expansions import learn_expander
from capstext.training.components.segmenter.gaps import TOKENS, GapSettings, fit_gaps, learn_lexicon
from capstext.training.components.segmenter.gold import GoldText, Sentence

_MAX_GAPS = 400_000  # fitting takes 3 kB for each, and some scripts have one at every letter
_MAX_CUTS_INSIDE_ATOMS = 0.05  # as a share of the tokens; above it, every letter is an atom
_THINNING = 8  # in a trial, one plain gap between words stands for so many


class Fitter:
    """Holds what all the parts need. A trial gives up a little accuracy for much speed."""

    def __init__(self, sentences: Sequence[Sentence], *, is_trial: bool) -> None:
        self.known = set(map(known_form, {word for each in sentences for word in each.words}))
        self._is_trial = is_trial
        self._gold = gold = GoldText(sentences)
        atoms = Atoms(gold.text, fine=False)
        self._is_fine = bool(1 - np.isin(gold.ends, atoms.ends).mean() > _MAX_CUTS_INSIDE_ATOMS)
        self._atoms = atoms = Atoms(gold.text, fine=True) if self._is_fine else atoms

        # Each of these arrays is about the gap after each of [atoms].
        self._is_in_line = atoms.gaps != LINE_END
        self._ends_token = np.isin(atoms.ends, gold.ends) | ~self._is_in_line
        self._ends_sentence = np.isin(atoms.ends, gold.sentence_ends)
        tags = gold.tags.take(gold.ends.searchsorted(atoms.ends), mode="clip")
        self._lexicon = learn_lexicon(atoms, self._ends_token, tags)
        atoms.mark_tokens(self._ends_token)
        self._joins_spaces = bool((~self._ends_token & ~open_gaps(atoms, joins_spaces=False)).any())

    def expander(self) -> Expander | None:
        tokens = list(self._gold.tokens(set(self._atoms.ends.tolist())))
        return learn_expander(tokens, ranks=not self._is_trial)

    def token_ends(self) -> GapModel:
        shares = _first_gaps(open_gaps(self._atoms, joins_spaces=self._joins_spaces))
        return fit_gaps(TOKENS, self._atoms, shares, self._ends_token)

    def sentence_ends(self, settings: GapSettings) -> GapModel:
        shares = _first_gaps(self._is_in_line & self._ends_token)
        if self._is_trial:
            is_plain = (shares > 0) & self._atoms.are_between_words() & ~self._ends_sentence
            shares[is_plain] = 0
            shares[np.flatnonzero(is_plain)[::_THINNING]] = _THINNING
        return fit_gaps(settings, self._atoms, shares, self._ends_sentence)

    def learned(self, tokens: GapModel | None, sentences: GapModel | None) -> Learned | None:
        if not tokens and not sentences:
            return None
        joins_spaces = self._joins_spaces and tokens is not None
        return Learned(self._lexicon, tokens, sentences, self._is_fine, joins_spaces)


def _first_gaps(gaps: NDArray[np.bool_]) -> Integers:
    return (gaps & (gaps.cumsum() <= _MAX_GAPS)).astype(np.intp)
