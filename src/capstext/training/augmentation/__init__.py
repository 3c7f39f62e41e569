"""Copies of the training examples with some words replaced by similar ones."""
