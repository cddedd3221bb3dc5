"""The DuckDB file. All SQL lives in this package."""
