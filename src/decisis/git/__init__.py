"""Everything that decisis does with the git program."""
