"""Reading labelled and unlabelled data from files, and writing predictions."""
