"""Asks Claude a question: the client, the tool loop and the budget."""
