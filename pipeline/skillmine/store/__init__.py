"""The workspace's DuckDB file. All SQL lives here."""
