"""A number for each text, with an interval.

The network has two capsules, `low` and `high`, and the second's lead over the first is the number,
in deviations from its mean. Where other outputs have probabilities, this one has [0, the number].
"""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from capstext.data.corpus import Corpus
from capstext.data.inputs import Input
from capstext.errors import CapstextError
from capstext.metrics import Evaluation
from capstext.number_metrics import score_numbers
from capstext.outputs.output import Fields, ManifestEntries, Output
from capstext.outputs.scores import Decisions, HeldOut, Prediction, Scores
from capstext.storage.manifest import Manifest
from capstext.storage.rows import NumberScale
from capstext.text.bags import Floats, Integers
from capstext.text.number_scale import Doubles, from_deviations, intervals

INTERVAL = 0.9  # the share of true numbers that lie from `low` to `high`

_WIDEST_RATINGS = 10  # from the lowest to the highest
_LONG_TAIL = 1.5  # the skewness from which logarithms are tried
_STRAY_SHARE = 0.02  # of the numbers, at either end
_SWAMPED = 5  # times, by which those few may widen the deviation
_DIGITS = 6  # that users see of a deviation
_TALLY_UNITS = 1000  # to the median's mean error


class Number(Output):
    name = "number"
    users_task = "regress"
    objective = "squares"
    onnx_activation = "Identity"
    score_name = "error saved"
    tally_of_a_mistake = _TALLY_UNITS
    kit_modules = ("number_scale",)

    def __init__(self, manifest: Manifest) -> None:
        super().__init__(manifest)
        assert manifest.number
        self.scale = manifest.number
        calibration = manifest.calibration
        self._errors = calibration.errors_by_estimate or ((0.0, *calibration.errors),)
        spread = self.scale.highest - self.scale.lowest
        self._decimals = _DIGITS - int(np.floor(np.log10(spread)))

    @classmethod
    def manifest_entries(
        cls, draft: Manifest, corpus: Corpus, earlier: Manifest | None
    ) -> ManifestEntries | None:
        if not corpus.has_numbers:
            return None
        scale = _scale_of(corpus.numbers)
        if earlier and earlier.number:  # its weights were learned on its own scale
            wider = {
                "lowest": min(scale.lowest, earlier.number.lowest),
                "highest": max(scale.highest, earlier.number.highest),
                "is_rating": scale.is_rating and earlier.number.is_rating,
            }
            scale = earlier.number.model_copy(update=wider)
        return {"number": scale}

    def kit_settings(self) -> dict[str, object]:
        return super().kit_settings() | {
            "number": self.scale.model_dump(),
            "errors": self._errors,
            "decimals": self._decimals,
        }

    def frequencies(self) -> NDArray[np.float64]:
        return np.array([0.0, *from_deviations(np.zeros(1), self.scale)])

    def activate(self, logits: Floats) -> Floats:
        values = from_deviations(deviations_in(logits), self.scale)
        # They stay doubles, since a price or a date may need more digits than a probability.
        return np.column_stack([np.zeros_like(values), values])

    def reported_probabilities(self, scores: Scores) -> Floats:
        self.check_has_probabilities("predict_proba")

    def check_has_probabilities(self, option: str) -> NoReturn:
        raise CapstextError(
            f"{option} is for labels, but this model gives numbers. Each has an interval instead, "
            "from low to high."
        )

    def decode(
        self, probabilities: Floats, sizes: Integers, min_confidence: float | None
    ) -> Decisions:
        rows = len(probabilities)
        confidences = np.full(rows, INTERVAL, np.float32)
        answers: list[Prediction] = list(self._rounded(probabilities[:, 1]))
        return Decisions(probabilities, sizes, np.ones(rows, np.intp), confidences, answers)

    def top(self, probabilities: Floats, count: int) -> list[list[Fields]]:
        self.check_has_probabilities("--top-k")

    def intervals(self, values: Doubles | Floats) -> tuple[Doubles, Doubles]:
        return intervals(np.asarray(values, float), self.scale, self._errors)

    def fields(self, decisions: Decisions, inputs: Sequence[Input]) -> list[Fields]:
        lows, highs = map(self._rounded, self.intervals(decisions.probabilities[:, 1]))
        predictions = []
        for value, low, high in zip(decisions.answers, lows, highs, strict=True):
            fields: Fields = {"value": value, "low": low, "high": high}
            if self.scale.is_rating:
                fields["label"] = round(value) if isinstance(value, float) else None
            predictions.append(dict.fromkeys(fields) if value is None else fields)
        return predictions

    def summary(self, fields: Fields) -> tuple[Prediction, float]:
        return fields["value"], INTERVAL

    def uncertainty(self, probabilities: Floats, sizes: Integers) -> Floats:
        """Call every text alike, since each interval is as wide on the scale that was learned."""
        return np.full(len(probabilities), 0.5, np.float32)

    def expected_errors(self, probabilities: Floats, sizes: Integers) -> Floats:
        """No part can tell which of its numbers are good, so each passes every text on."""
        return np.ones(len(probabilities), np.float32)

    def regrets(self, best: Decisions, other: Decisions) -> Floats:
        return np.ones(len(best.chosen), np.float32)

    def values(self, held_out: HeldOut) -> tuple[Doubles, Doubles]:
        """Return the true numbers and the model's."""
        return np.array(held_out.truth, float), self.probabilities(held_out.scores)[:, 1].astype(
            float
        )

    def evaluate(self, held_out: HeldOut, min_confidence: float | None = None) -> Evaluation:
        truth, values = self.values(held_out)
        lows, highs = self.intervals(values)
        scale = self.scale
        scores = score_numbers(truth, values, lows, highs, scale.median, is_rating=scale.is_rating)
        return Evaluation.of_numbers(len(truth), scores)

    def tallies(self, held_out: HeldOut) -> Integers:
        """The main score is the share of the median's error that the model saves."""
        truth, values = self.values(held_out)
        of_median = np.abs(truth - self.scale.median)
        tallies = np.column_stack([of_median - np.abs(truth - values), of_median])
        unit = max(of_median.mean(), 1e-9 * (self.scale.highest - self.scale.lowest)) / _TALLY_UNITS
        return np.asarray((tallies / unit).round(), np.int64)

    def adopted(self, corpus: Corpus) -> Corpus:
        assert corpus.has_numbers  # the model's hints bind the reader
        return corpus

    def to_score(self, corpus: Corpus) -> Corpus:
        return self.adopted(corpus)

    def shown(self, value: float) -> float:
        return round(value, self._decimals)

    def _rounded(self, values: Doubles | Floats) -> list[float]:
        rounded: list[float] = np.asarray(values, float).round(self._decimals).tolist()
        return rounded


def deviations_in(logits: Floats | Doubles) -> Doubles:
    return np.asarray(logits[:, 1] - logits[:, 0], float)


def _scale_of(numbers: Doubles) -> NumberScale:
    lowest, highest = float(numbers.min()), float(numbers.max())
    is_rating = highest - lowest <= _WIDEST_RATINGS and bool((numbers == numbers.round()).all())
    learned, log_shift = numbers, None
    if lowest >= 0 and not is_rating and _skewness(numbers) > _LONG_TAIL:
        # A few huge prices or waiting times would otherwise be all that the squares see.
        shift = 0.0 if lowest else float(np.quantile(numbers[numbers > 0], 0.05))
        if abs(_skewness(np.log(numbers + shift))) < _skewness(numbers) / 2:
            learned, log_shift = np.log(numbers + shift), shift
    learned = _without_strays(learned)
    return NumberScale(
        mean=learned.mean(),
        deviation=learned.std() or 1.0,
        log_shift=log_shift,
        median=np.median(numbers),
        lowest=lowest,
        highest=highest,
        is_rating=is_rating,
    )


def _without_strays(numbers: Doubles) -> Doubles:
    """Pull in a few far numbers, such as 9999 for "unknown", that would set the scale alone."""
    low = np.quantile(numbers, _STRAY_SHARE, method="lower")
    high = np.quantile(numbers, 1 - _STRAY_SHARE, method="higher")
    usual: Doubles = numbers.clip(low, high)
    return usual if 0 < _SWAMPED * usual.std() < numbers.std() else numbers


def _skewness(numbers: Doubles) -> float:
    return float((((numbers - numbers.mean()) / (numbers.std() or 1)) ** 3).mean())
