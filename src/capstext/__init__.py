"""Small, fast sentence classifiers and word taggers built on capsule networks."""

from capstext.api.inspection import inspect
from capstext.api.labelling import audit, curve
from capstext.api.loading import load
from capstext.api.themes import themes
from capstext.api.training import train
from capstext.errors import CapstextError
from capstext.inference.model import Model
from capstext.version import __version__

__all__ = [
    "CapstextError",
    "Model",
    "__version__",
    "audit",
    "curve",
    "inspect",
    "load",
    "themes",
    "train",
]
