"""From raw text to words, and from words to features."""
