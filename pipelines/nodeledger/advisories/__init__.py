"""What an OSV record says, and which of a node's versions it holds. Nothing here reads a file or a warehouse."""
