"""Find the encoding, the separator and the header, for any format."""
