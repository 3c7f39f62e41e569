"""From a labelled corpus to a model."""

import random
from importlib import import_module

# scikit-learn and the Hub's client import this, which draws from the caller's generator.
_state = random.getstate()
import_module("rich.style")
random.setstate(_state)
