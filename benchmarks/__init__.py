"""Accuracy and speed beside the usual small tools. Run from the repository's root."""
