"""The labelling loop: `audit`, `suggest` and novelty."""
