"""Read labelled and unlabelled data.

The ways in are `labelled`, for training, and `inputs`, `unlabelled` and `raw_text`, for prediction.
They open a source, let `detection.detect` work out its `Layout`, and get a table or a treebank from
`layout.read`, which guesses nothing. Each subpackage has one job, in the order of the work:

- `sources` opens files, folders and archives, and decodes their bytes.
- `readers` has a module for each file format. `parsing` finds their separators and headers.
- `folders` joins the files that make one table.
- `tools` brings the texts and answers out of the exports of annotation tools.
- `columns` chooses the columns that hold the text and the labels.
- `examples` makes a corpus of those columns.

`tables` has the types that they pass on, and `cells` reads what a single cell holds.
"""
