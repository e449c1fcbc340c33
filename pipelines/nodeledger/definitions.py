"""Dagster's entry: `dagster dev -m nodeledger.definitions`."""

from nodeledger.orchestration import build_definitions

defs = build_definitions()
