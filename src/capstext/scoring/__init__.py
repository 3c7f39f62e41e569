"""From words to uncalibrated scores, by a saved network. Nothing here needs torch."""
