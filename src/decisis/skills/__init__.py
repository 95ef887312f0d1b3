"""Review skills: reading them and choosing among them."""
