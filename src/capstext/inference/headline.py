"""Pick and word the scores that a person sees first."""

from heapq import nlargest
from typing import Protocol

from capstext.metrics import Evaluation
from capstext.number_metrics import NumberScores


class MainScores(Protocol):
    """What an `Evaluation` and a saved model's `Validation` both have."""

    @property
    def accuracy(self) -> float: ...
    @property
    def macro_f1(self) -> float: ...
    @property
    def micro_f1(self) -> float | None: ...
    @property
    def span_f1(self) -> float | None: ...
    @property
    def unseen_accuracy(self) -> float | None: ...
    @property
    def per_column(self) -> dict[str, float] | None: ...
    @property
    def uas(self) -> float | None: ...
    @property
    def las(self) -> float | None: ...
    @property
    def calibration_error(self) -> float: ...
    @property
    def majority_baseline(self) -> float: ...
    @property
    def number(self) -> NumberScores | None: ...


def main_score(result: MainScores) -> str:
    """Name and format the score that matters most, for use within a sentence."""
    name, figure = headline(result)[0]
    return f"{name[0].lower()}{name[1:]} {figure}"


def headline(result: MainScores) -> list[list[str]]:
    """Name and format the main scores, starting with the one that matters most."""
    if result.number:
        return result.number.headline()
    shares = {"Span F1": result.span_f1, "Micro F1": result.micro_f1}
    if result.span_f1 is not None:
        shares["Accuracy of words"] = result.accuracy
    elif result.micro_f1 is not None:
        shares["Accuracy of whole sets"] = result.accuracy
    else:
        shares["Accuracy"] = result.accuracy
    for column, accuracy in (result.per_column or {}).items():
        shares[f"Accuracy of {column}"] = accuracy
    shares |= {"UAS": result.uas, "LAS": result.las}
    shares["Accuracy on unseen words"] = result.unseen_accuracy
    if isinstance(result, Evaluation):
        shares["Accuracy, words shuffled"] = result.shuffled_accuracy
    shares["Macro F1"] = result.macro_f1
    return [
        *([name, f"{share:.1%}"] for name, share in shares.items() if share is not None),
        ["Calibration error", f"{result.calibration_error:.3f}"],
        ["Majority baseline", f"{result.majority_baseline:.1%}"],
    ]


def commonest_confusions(result: Evaluation, most: int) -> list[tuple[str | int, str | int, int]]:
    """List the commonest errors as the true label, the predicted one, and how often."""
    errors = (
        (true, guess, count)
        for true, row in result.confusion.items()
        for guess, count in row.items()
        if count and guess != true
    )
    return nlargest(most, errors, key=lambda error: error[2])
