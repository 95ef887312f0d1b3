"""The review pipeline."""
