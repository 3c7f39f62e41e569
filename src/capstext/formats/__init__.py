"""This package reads labelled and unlabelled data, and writes predictions.

- `labelled` and `inputs` are the ways in, for training and for prediction.
- `readers` has a module for each file format. It turns a `source` into a `table` or a treebank,
  with the help of `parsing`.
- `columns` chooses the columns of a table that hold the text and the labels. `classified` and
  `tagged` then make a corpus of them.
- `writers` and `spreadsheet` write the predictions.
"""
