"""Processes, threads, clusters and memory. Nothing here knows of texts or models."""
