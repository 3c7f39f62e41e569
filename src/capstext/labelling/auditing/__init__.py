"""The parts of an audit: evidence on each label, the chance that it is wrong, and the reasons."""
