"""Train a model of several targets."""
