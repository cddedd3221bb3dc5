"""A run's report: one self-contained page and a Markdown summary."""
