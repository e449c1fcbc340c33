"""Snapshots from watch streams."""
