"""The saved form of a model."""
