"""git, GitHub and Anthropic behind the Protocols of the domain."""
