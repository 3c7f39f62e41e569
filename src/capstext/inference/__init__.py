"""Prediction and evaluation, without torch."""
