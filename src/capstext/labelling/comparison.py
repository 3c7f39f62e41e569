"""What the report takes from `inference.comparison`."""

from capstext.inference.comparison import scores_by_label

__all__ = ["scores_by_label"]
