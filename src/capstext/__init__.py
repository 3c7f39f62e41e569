"""Small, fast sentence classifiers and word taggers built on capsule networks."""

from capstext.api import audit, curve, load, train
from capstext.errors import CapstextError
from capstext.inference.model import Model
from capstext.version import __version__

__all__ = ["CapstextError", "Model", "__version__", "audit", "curve", "load", "train"]
