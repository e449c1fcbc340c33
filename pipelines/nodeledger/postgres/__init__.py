"""`sync`: an exact copy of the warehouse in PostgreSQL. docs/copies.md says what it holds and promises."""
