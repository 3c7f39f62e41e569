"""`auto`: train a quick network and frozen encoders, and join them into one model."""
