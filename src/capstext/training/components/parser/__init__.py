"""Train the dependency parser."""
