"""`suggest`: from a pool of unlabelled texts to those that are most worth labelling."""
