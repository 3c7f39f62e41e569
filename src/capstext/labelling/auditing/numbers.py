"""Doubt the numbers that lie far outside the interval of a model that never saw them."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.labelling.auditing.evidence import Evidence, Question
from capstext.labelling.auditing.noise import ALL_ROWS, Reals, Rows
from capstext.labelling.auditing.rows import place_of
from capstext.labelling.doubts import Audit
from capstext.outputs.number import INTERVAL, Number, deviations_in
from capstext.storage.manifest import Manifest
from capstext.text.number_scale import Doubles, from_deviations, in_deviations

_FAR = 2.0  # times as far from the model's number as the interval reaches
_SCORE_OF_FAR = 1 / 3  # where a list of labels ends
_LEAST_ERROR = 0.5  # in deviations. However narrow the interval, a smaller one is no mistake.
_MIN_ERRORS = 40  # from which an interval is taken
_ROWS_OF_A_PART = 150  # of the scale, which has bounds of its own
_MAX_PARTS = 5
# An interval reaches this many times the quartiles' distance at most, which is half as much again
# as for normal errors. Many wrong numbers would otherwise widen it until it held them.
_MAX_REACH = 1.83
_FENCE = 1.5  # times the range of the middle 90% of the numbers
_LONG_TAIL = 3.0  # times as long as the other side
_DECIMALS = 4
_LOW, _HIGH = 0, 1  # the labels of a model of numbers


def without_wild_numbers(corpus: Corpus) -> Corpus:
    """Pull in such as 45 for 4.5, which would be most of what the judging models learn."""
    numbers = corpus.numbers
    low, middle, high = np.quantile(numbers, [0.05, 0.5, 0.95])
    if low == high:
        return corpus
    is_tame = numbers >= low - _FENCE * (high - low)
    if low < 0 or high - middle < _LONG_TAIL * (middle - low):  # or else logarithms will tame them
        is_tame &= numbers <= high + _FENCE * (high - low)
    tame = numbers[is_tame]
    return replace(corpus, answers=numbers.clip(tame.min(), tame.max()).tolist())


def errors_of(corpus: Corpus, manifest: Manifest, logits: Reals) -> Doubles:
    """Return how far each given number is above the model's, in deviations."""
    assert manifest.number
    return in_deviations(corpus.numbers, manifest.number) - _estimates_in(logits, manifest)


def _estimates_in(logits: Reals, manifest: Manifest) -> Doubles:
    """Return the model's numbers in deviations, within the range that it answers in."""
    assert manifest.number
    values = from_deviations(deviations_in(logits.astype(float)), manifest.number)
    return in_deviations(values, manifest.number)


def doubt_numbers(corpus: Corpus, manifest: Manifest, evidence: Evidence) -> Audit:
    output, review = Number(manifest), evidence.review
    logits = review.logits if review else evidence.logits
    bounds = _bounds(corpus, manifest, evidence.logits, ALL_ROWS)
    if review and review.is_fair.sum() >= _MIN_ERRORS:
        better = _bounds(corpus, manifest, logits, review.is_fair)
        bounds[review.is_reviewed] = better[review.is_reviewed]
    estimates, errors = _estimates_in(logits, manifest), errors_of(corpus, manifest, logits)
    reaches = np.where(errors < 0, -bounds[:, 0], bounds[:, 1])
    distances = np.abs(errors) / reaches.clip(_LEAST_ERROR / _FAR)

    values = from_deviations(estimates, output.scale)
    ends = from_deviations(estimates[:, None] + bounds, output.scale)
    suggested = values.round() if output.scale.is_rating else values
    is_doubted = (distances >= _FAR) & (suggested != corpus.numbers)
    doubted = [row for row in np.argsort(-distances, kind="stable").tolist() if is_doubted[row]]
    questions = [
        Question(row, None, *((_HIGH, _LOW) if errors[row] < 0 else (_LOW, _HIGH)))
        for row in doubted
    ]

    audit = Audit()
    for row, words in zip(doubted, evidence.words_for(questions), strict=True):
        low, high = (_shown(end, output) for end in ends[row].tolist())
        reason = f"A model that never saw this row expects {low:g} to {high:g}."
        if words:
            listed = ", ".join(f"“{word}”" for word in words)
            verb = "point" if len(words) > 1 else "points"
            reason += f" {listed} {verb} {'higher' if errors[row] < 0 else 'lower'}."
        score = 1 - (1 - _SCORE_OF_FAR) * _FAR / float(distances[row])
        audit.append(
            Entry(
                place_of(corpus, row),
                label=corpus.answers[row],
                suggested=_shown(float(suggested[row]), output),
                low=low,
                high=high,
                score=round(score, _DECIMALS),
                reason=reason,
                words=words,
                index=row,
            )
        )
    audit.checked = len(corpus)
    audit.agreement = _error_saved(without_wild_numbers(corpus).numbers, values)
    audit.conflicts = _conflicts(corpus, errors, bounds)
    return audit


def _bounds(corpus: Corpus, manifest: Manifest, logits: Reals, fair: Rows) -> Doubles:
    """Return each row's interval, in deviations from its estimate: [rows, 2].

    It follows the errors of the `fair` rows whose estimates are near, as in a trained model.
    """
    estimates, errors = _estimates_in(logits, manifest), errors_of(corpus, manifest, logits)[fair]
    if len(errors) < _MIN_ERRORS:
        return np.tile(manifest.calibration.errors, (len(corpus), 1))
    count = min(max(len(errors) // _ROWS_OF_A_PART, 1), _MAX_PARTS)
    parts = np.array_split(estimates[fair].argsort(kind="stable"), count)
    middles = [np.median(estimates[fair][rows]) for rows in parts]
    sides = zip(*(_bounds_of(errors[rows]) for rows in parts), strict=True)
    return np.column_stack([np.interp(estimates, middles, side) for side in sides])


def _bounds_of(errors: Doubles) -> tuple[float, float]:
    tail = (1 - INTERVAL) / 2
    under, first, third, over = np.quantile(errors, [tail, 0.25, 0.75, 1 - tail]).tolist()
    most = _MAX_REACH * (third - first)
    return min(max(under, -most), 0.0), max(min(over, most), 0.0)


def _shown(number: float, output: Number) -> float:
    """Give no more digits than a person would type."""
    return round(number, 2 - int(np.floor(np.log10(output.scale.highest - output.scale.lowest))))


def _error_saved(numbers: Doubles, values: Doubles) -> float:
    of_median = float(np.abs(numbers - np.median(numbers)).mean())
    return max(1 - float(np.abs(numbers - values).mean()) / of_median, 0.0) if of_median else 0.0


def _conflicts(corpus: Corpus, errors: Doubles, bounds: Doubles) -> list[Entry]:
    """Find the copies whose numbers are too far apart for one interval to hold."""
    copies: dict[int, list[int]] = defaultdict(list)
    for row, key in enumerate(corpus.hashes().tolist()):
        copies[key].append(row)
    entries = []
    for rows in copies.values():
        if len(rows) == 1 or np.ptp(errors[rows]) <= max(np.ptp(bounds[rows[0]]), _LEAST_ERROR):
            continue
        files, numbers = zip(*map(corpus.where, rows), strict=True)
        entry = Entry(text=corpus.inputs[rows[0]])
        if corpus.files:
            entry["files"] = list(files)
        entries.append(Entry(entry, rows=list(numbers), labels=[corpus.answers[n] for n in rows]))
    return entries
