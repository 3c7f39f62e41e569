"""From a treebank and raw text to CoNLL-U: accuracy, speed and memory, beside UDPipe 1."""
