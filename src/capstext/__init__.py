"""Small, fast sentence classifiers and word taggers built on capsule networks."""

from capstext.errors import CapstextError

__all__ = ["CapstextError"]
