"""Learning on merge: signals, proposals, proof by replay, the ledger and the bot's pull requests."""
