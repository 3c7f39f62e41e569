"""Capsule layers and dynamic routing for PyTorch."""

from capstext.nn.capsules import ClassCapsules, PrimaryCapsules
from capstext.nn.functional import margin_loss, squash
from capstext.nn.routing import dynamic_routing

__all__ = ["ClassCapsules", "PrimaryCapsules", "dynamic_routing", "margin_loss", "squash"]
