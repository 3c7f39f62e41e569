"""Tell what the files of a folder or an archive are, and join those that make one table."""
