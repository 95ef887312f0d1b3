"""Candidate patches for a concern: written, tested, inspected and chosen."""
