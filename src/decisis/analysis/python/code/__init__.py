"""A model of Python code for the checks. Start reading at `change.py`."""
