"""What parsers can tell about a change, at no cost in tokens: static checks, and symbols."""
