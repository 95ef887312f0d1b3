"""Fixes a concern: a model writes patches, the repository's tests check them, and the verifier picks one."""
