"""Simulated clusters: a server for your own tests, and the month that `nodeledger demo` plays through it."""

from nodeledger.demo.server import SimulatedCluster, SimulatedFleet

__all__ = ["SimulatedCluster", "SimulatedFleet"]
