"""Pools, and the machines that they hold at a time. Everything is a pure function of its arguments."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Literal

Platform = Literal["eks", "karpenter", "fargate", "gke", "aks", "kubeadm", "k3s"]
Taint = tuple[str, str, str]
"""A key, a value and an effect."""

MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)


def digest(*seed: object) -> str:
    return hashlib.sha256("/".join(map(str, seed)).encode()).hexdigest()


@lru_cache(maxsize=1024)
def chance(*seed: object) -> float:
    """A number from 0 up to 1 that depends only on the seed."""
    return int(digest(*seed)[:8], 16) / (1 << 32)


@dataclass(frozen=True)
class Pool:
    name: str
    platform: Platform
    instance_type: str
    cpus: int
    memory_gib: int
    size: int
    burst: int = 0
    """How many more machines the autoscaler has added by a weekday's peak."""
    lifetime: timedelta | None = None
    spot: bool = False
    gpus: int = 0
    gpu_model: str = ""
    taints: tuple[Taint, ...] = ()
    apps: tuple[str, ...] = ()
    has_volumes: bool = False


@dataclass(frozen=True)
class Site:
    """What stays the same in a cluster."""

    name: str
    region: str
    zones: tuple[str, ...]
    env: str
    team: str
    version: str
    pools: tuple[Pool, ...]
    peak_hour: int = 13


@dataclass(frozen=True)
class Machine:
    """A node's state. A new `born` in the same slot is a new node."""

    site: Site
    pool: Pool
    slot: int
    born: datetime
    kubelet: str
    spot: bool
    release: int
    """Counts the deployments of the pool's apps."""
    kernel: str | None = None
    rebooted: datetime | None = None
    ready: Literal["True", "False", "Unknown"] = "True"
    ready_since: datetime | None = None
    cordoned_since: datetime | None = None
    taints: tuple[Taint, ...] = ()
    has_gpu_driver: bool = True
    detector: str | None = None
    """A condition that a detector reports."""
    is_detected: bool = False
    """Whether that is bad, as it then has been since `ready_since`."""
    first_born: datetime | None = None
    """When the same hardware first joined, if it has been another node before."""
    replaces: str | None = field(default=None, compare=False)
    """Why the machine before it in the slot went, if a story took it away."""

    @property
    def zone(self) -> str:
        return self.site.zones[self.slot % len(self.site.zones)]


@dataclass(frozen=True)
class Departure:
    machine: Machine
    at: datetime
    cause: str
    """What really happened, in the words of `node_departures`. The cluster may show less."""


def machine_at(site: Site, pool: Pool, slot: int, moment: datetime, until: datetime) -> Machine | None:
    """What a slot holds on an uneventful day. `until` is the end of the simulated month."""
    luck = chance(site.name, pool.name, slot)
    if slot >= pool.size:
        born = _scaled_up(site, (slot - pool.size) / pool.burst, luck, moment)
    elif pool.lifetime:
        born = moment - (moment - until + luck * pool.lifetime) % pool.lifetime
    else:
        born = until - (33 + 20 * luck) * DAY
    release = 140 + int((moment - until) / (7 * DAY) + 10 + chance(site.name, pool.name))
    return Machine(site, pool, slot, born.replace(microsecond=0), site.version, pool.spot, release) if born else None


def cause_of_leaving(machine: Machine, successor: Machine | None) -> str:
    pool = machine.pool
    if successor is None:
        return "consolidated" if pool.platform == "karpenter" else "scaled_down"
    if successor.replaces:
        return successor.replaces
    if pool.platform == "karpenter":
        return "expired" if successor.born - machine.born == pool.lifetime else "drifted"
    return "interrupted" if machine.spot else "pod_ended"  # A Fargate node goes with its pod.


def _scaled_up(site: Site, rank: float, luck: float, moment: datetime) -> datetime | None:
    """When the autoscaler added this machine, if it is there now. Those of high rank come last and go first."""
    peak = (moment + (12 - site.peak_hour) * HOUR).replace(hour=0, minute=0, second=0, microsecond=0)
    peak += site.peak_hour * HOUR
    if peak.weekday() >= 5 and rank >= 0.4:
        return None
    reach = (7 - 5.5 * rank + chance(luck, peak.date())) * HOUR
    return peak - reach if peak - reach <= moment < peak + reach else None
