"""The commands that set decisis up: init and doctor."""
