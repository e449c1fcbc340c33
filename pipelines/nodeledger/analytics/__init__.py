"""Reading a warehouse: connections, reports, diffs and rebuilt documents."""
