"""Choose candidates that differ, and that stand for the themes which no label covers."""

import re

import numpy as np

from capstext.inference.coverage import coverage_of
from capstext.inference.pipeline import Pipeline
from capstext.inference.suggestion.shortlist import SHORTLIST, Candidate
from capstext.scoring.text_vectors import (
    unit_parts,
)

_CHOSEN_AT_ONCE = 500  # the memory for choosing grows with the square of this
_NUMBER = re.compile(r"\d+")
_MIN_THEME = 3  # texts
_UNCOVERED_BOOST = 1.5  # a missing label costs more than a doubtful border between two
_MAX_UNCOVERED_SHARE = 0.5  # of the choice


def varied(waiting: list[Candidate], count: int) -> list[Candidate]:
    """Choose among candidates, of which the best come first."""
    chosen: list[Candidate] = []
    while waiting and len(chosen) < count:
        wanted = min(count - len(chosen), _CHOSEN_AT_ONCE)
        picks = covering(waiting[: SHORTLIST * wanted], wanted)
        chosen += [waiting[pick] for pick in picks]
        waiting = [waiting[place] for place in np.delete(np.arange(len(waiting)), picks)]
    return chosen


def of_uncovered_themes(pipeline: Pipeline, survey: list[Candidate], count: int) -> list[Candidate]:
    """Choose typical texts of the themes that no label covers, in proportion to their share."""
    if not survey:
        return []
    # Form letters that differ in their numbers alone are one text, which makes no theme.
    survey = list({_NUMBER.sub("0", each.read): each for each in survey}.values())
    vectors = np.stack([candidate.vector for candidate in survey])
    novelty = np.array([candidate.novelty for candidate in survey], np.float32)
    places = np.flatnonzero(coverage_of(pipeline, vectors, novelty).is_of_missing_theme())
    if len(places) < _MIN_THEME:
        return []
    share = min(_UNCOVERED_BOOST * len(places) / len(survey), _MAX_UNCOVERED_SHARE)
    candidates = [survey[place]._replace(worth=1.0) for place in places]
    return [candidates[pick] for pick in covering(candidates, round(share * count))]


def covering(candidates: list[Candidate], count: int) -> list[int]:
    """Pick, one by one, the text that is most like those that no pick is like yet.

    This is the greedy solution of facility location, in which each text weighs its worth.
    """
    worths = np.array([candidate.worth for candidate in candidates], np.float32)
    vectors = np.stack([candidate.vector for candidate in candidates])
    vectors = unit_parts(vectors - vectors.mean(0), [vectors.shape[1]])
    excess = np.maximum(vectors @ vectors.T, 0)  # [covered, covering], beyond the picks so far
    gains = worths @ excess
    picks = []
    for _ in range(min(count, len(candidates))):
        pick = int(gains.argmax())
        picks.append(pick)
        (rows,) = excess[:, pick].nonzero()
        left = np.maximum(excess[rows] - excess[rows, pick, None], 0)
        gains -= worths[rows] @ (excess[rows] - left)
        excess[rows] = left
        gains[pick] = -np.inf
    return picks
