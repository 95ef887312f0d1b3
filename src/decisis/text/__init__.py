"""Plain text and its formats: encodings, paths, globs, YAML, notebooks, words, and the masking of secrets."""
