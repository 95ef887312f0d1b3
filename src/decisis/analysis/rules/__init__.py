"""Structural rules that skills carry, in ast-grep's format."""
