"""A pull-request reviewer: three Claude reviewers in parallel, a strict verifier, one review."""
