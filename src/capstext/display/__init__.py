"""Show notices and progress: on a terminal, in a log, or in a notebook."""
