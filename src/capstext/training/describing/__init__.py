"""Learn from descriptions of the labels, and from a pile of texts that have none."""
