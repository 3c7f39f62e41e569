"""Choose the columns of a table that hold the text and the labels."""
