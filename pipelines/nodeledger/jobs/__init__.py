"""Whole jobs that join an extractor to the load."""
