"""Grids of training runs: plan them, run them anywhere, and tabulate their records."""
