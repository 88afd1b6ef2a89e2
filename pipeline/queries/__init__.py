"""Questions about stored events, answered by DuckDB."""
