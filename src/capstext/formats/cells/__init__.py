"""Read what one cell holds: a label, a list, scores or spans."""
