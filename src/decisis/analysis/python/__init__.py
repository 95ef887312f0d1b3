"""The static checks of Python code, one to a file. `check.py` runs them."""
