"""What a team has written down or taught: instructions, decisions, skills, prompts and the ledger."""
