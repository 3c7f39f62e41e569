"""Train a `fast` model on the probabilities of a better one."""
