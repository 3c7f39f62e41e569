"""`capstext.train`, `load`, `audit` and `curve`."""
