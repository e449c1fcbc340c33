"""The history of every Kubernetes node in a fleet, in Parquet and DuckDB."""
