"""Small, fast sentence classifiers and word taggers built on capsule networks."""

from capstext.api import load, train
from capstext.errors import CapstextError

__all__ = ["CapstextError", "load", "train"]
