"""The static checks of Python code. `check.py` runs them."""
