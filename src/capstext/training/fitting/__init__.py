"""Fit one network to one set of examples. Start at `fit.py`."""
