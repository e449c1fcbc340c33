"""What other tools read: parquet/, the DuckDB file, the Iceberg tables and the summaries."""
