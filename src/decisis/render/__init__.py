"""Shows a report: in a terminal, as Markdown, and in the formats that other programs read."""
