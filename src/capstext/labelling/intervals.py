"""What the report takes from `data.intervals`."""

from capstext.data.intervals import Estimate, by_group, difference_of, group_numbers, score_of

__all__ = ["Estimate", "by_group", "difference_of", "group_numbers", "score_of"]
