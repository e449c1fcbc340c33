"""What other tools read: the facts, parquet/, the DuckDB file and the Iceberg tables."""
