"""From text to words, and from words to features.

`capstext export` copies some of these modules, which `portable/folder.py` lists. Those need only
NumPy and regex, and import each other by relative names, so that the copies find each other.
"""
