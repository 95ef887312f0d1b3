"""The bounded tool loop that every role runs in."""
