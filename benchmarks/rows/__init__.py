"""Several fields, pairs, numbers and several targets, beside sentence-transformers."""
