"""`decisis improve`: tries small edits to a prompt on known cases, and proposes one that does better."""
