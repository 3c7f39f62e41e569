"""The release of capstext. The build reads it from here."""

__version__ = "0.3.0"
