"""Turn a table whose columns are chosen, or a treebank, into labelled examples."""
