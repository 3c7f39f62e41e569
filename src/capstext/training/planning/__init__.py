"""Check the data, and settle the settings and the splits. Nothing here imports torch."""
