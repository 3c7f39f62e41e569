"""What a model of rows learns besides its network: how to read a row, and the row votes."""
