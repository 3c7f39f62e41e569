"""Learn the lemmas of words."""
