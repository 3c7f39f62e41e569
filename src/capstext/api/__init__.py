"""The public functions, such as `capstext.train` and `capstext.load`."""
