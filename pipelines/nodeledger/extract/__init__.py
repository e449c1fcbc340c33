"""From clusters and saved files to the inbox. I/O only; it keeps no state."""
