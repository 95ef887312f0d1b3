"""Static checks, which cost no tokens."""
