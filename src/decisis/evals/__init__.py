"""Measures the quality of reviews on known cases, and improves the prompts by it."""
