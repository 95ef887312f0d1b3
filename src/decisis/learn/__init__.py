"""Turns what a team confirms at merge into skills and decisions. Start at `command.py` and `pipeline.py`."""
