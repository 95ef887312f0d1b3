"""Reviews a change, wherever it comes from. Start reading at pipeline.py."""
