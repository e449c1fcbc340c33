"""What is stored and where: the inbox, the manifest, the data files, the mirror and the DuckDB copy."""
