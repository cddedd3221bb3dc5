"""The page's addresses. A route calls `stages` and chooses a template."""
