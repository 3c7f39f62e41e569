"""What a tagger learns of a treebank apart from its network: raw text, and lemmas."""
