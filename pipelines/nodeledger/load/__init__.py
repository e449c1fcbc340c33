"""From the inbox to committed history, and the maintenance of that history."""
