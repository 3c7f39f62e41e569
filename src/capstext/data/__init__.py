"""Reading labelled and unlabelled data, splitting it, and writing predictions."""
