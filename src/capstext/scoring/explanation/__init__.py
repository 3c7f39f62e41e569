"""Which words made each prediction."""
