"""Open files, folders, archives and standard input, and decode their bytes."""
