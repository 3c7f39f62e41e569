"""The tables and treebanks that files and Python's data are read into."""
