"""Speed beside the peers, and beside the arithmetic floor."""
