"""Frozen types, the Protocols, and the few rules that every layer shares."""
