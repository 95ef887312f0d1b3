"""A report as text, Markdown, SARIF and rdjson."""
