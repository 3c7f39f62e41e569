"""What the report takes from `inference.comparable`."""

from capstext.inference.comparable import check_comparable, read_for_each, shared_examples

__all__ = ["check_comparable", "read_for_each", "shared_examples"]
