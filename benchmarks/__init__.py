"""Speed, memory and size, measured beside the peers. docs/performance.md has the method."""
