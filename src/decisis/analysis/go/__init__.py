"""The static checks of Go."""
