"""The SQL that nodeledger runs: one statement a file, named after what it makes."""
