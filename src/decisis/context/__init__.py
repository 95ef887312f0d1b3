"""What the reviewers are told about the change and the repository."""
