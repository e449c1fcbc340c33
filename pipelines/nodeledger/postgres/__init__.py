"""`sync`: an exact copy of the warehouse in PostgreSQL. docs/postgres.md says what it holds and promises."""
