"""Workflows for better labels: find the wrong ones, and see what more would bring."""
