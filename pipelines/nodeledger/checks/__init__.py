"""Checks on the fleet: what they are, running them, the history of their findings, and telling people."""
