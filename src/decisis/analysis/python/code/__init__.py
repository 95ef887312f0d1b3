"""What the Python checks know of the code. `comparison.py` is the way in."""
