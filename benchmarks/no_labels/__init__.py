"""Measure `train --descriptions`, `themes`, and how `suggest` finds what no label covers."""
