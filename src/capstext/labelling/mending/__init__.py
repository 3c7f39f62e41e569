"""Copy labelled data with some of its labels corrected, and nothing else changed.

`corrections` reads a person's sheet. `cells` works out the new value of each cell of the file's
table, whatever its format. A module for each kind of format then puts those values into the file's
own bytes, and `check` reads the copy back before `copies` lets it be seen.
"""
