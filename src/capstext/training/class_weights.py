"""How much an error on each label costs."""

from collections.abc import Sequence

from capstext.config import Config
from capstext.data.corpus import Label
from capstext.errors import CapstextError
from capstext.inference.recall import label_number


def class_weights(config: Config, labels: Sequence[Label], counts: Sequence[int]) -> list[float]:
    """A weight per label, or none at all."""
    if config.class_weights is None:
        return []
    if config.class_weights == "balanced":
        return [sum(counts) / len(counts) / count for count in counts]
    weights = [1.0] * len(labels)
    for name, weight in config.class_weights.items():
        try:
            weights[label_number(name, labels)] = weight
        except CapstextError as error:
            raise CapstextError(f"class_weights: {error}") from None
    return weights
