"""Static checks and symbol lookups. They use parsers only, so they cost no tokens."""
