"""How well raw text is split after a few hundred training sentences, on dev data."""
