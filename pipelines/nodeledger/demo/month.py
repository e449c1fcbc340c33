"""What happens to the demo's clusters. Each story is a function from a machine to that machine as the story has it."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from nodeledger.demo.documents import node_json
from nodeledger.demo.machines import HOUR, Machine, Site, machines_at
from nodeledger.demo.server import SimulatedCluster
from nodeledger.demo.sites import DATACENTER, DECLARED, EDGE, PAYMENTS, SEARCH, SHOP, TRAINING

STEP = 4 * HOUR
"""The time between two snapshots."""

_MINUTE = timedelta(minutes=1)
_PATCHED_KERNEL = "5.15.0-160-generic"
_UPGRADES = {SEARCH.name: (25, "v1.36.1"), PAYMENTS.name: (12, SHOP.version)}
"""How many days ago each control plane was upgraded, and to what."""


@dataclass(frozen=True)
class Moment:
    """A time in the month that ends at `until`, or after it."""

    now: datetime
    until: datetime

    def ago(self, days: float) -> datetime:
        """A time before the month's end. It falls a little before a snapshot, never on one."""
        return self.until - round(days * 24 * 60 + 1) * _MINUTE

    def cluster(self, site: Site) -> SimulatedCluster:
        nodes = []
        for machine in machines_at(site, self.now, self.until):
            for story in _STORIES.get(site.name, ()):
                machine = story(self, machine)
            nodes.append(node_json(machine, self.now))
        days, upgraded = _UPGRADES.get(site.name, (0, site.version))
        return SimulatedCluster(
            nodes,
            kinds={"RuntimeClass": [], **DECLARED.get(site.name, {})},
            version=upgraded if self.now >= self.ago(days) else site.version,
            fails_with=503 if site is EDGE and self.ago(9) <= self.now < self.ago(8) else None,
            retry_after=3600,  # Past any deadline, so the demo does not sit through the extractor's retries.
        )


def _rolling_upgrade(at: Moment, machine: Machine) -> Machine:
    """Pool after pool, nodes are replaced. The database's second node never drains, and the rest wait behind it."""
    days, version = _UPGRADES[machine.site.name]
    pool, slot = machine.pool, machine.slot
    turn = at.ago(days - 0.5 - 1.5 * machine.site.pools.index(pool) - 1.5 * min(slot / pool.size, 1))
    if at.now < turn:
        return machine
    if pool.name == "ledger-db" and slot > 0:
        return replace(machine, cordoned_since=turn) if slot == 1 else machine
    return replace(machine, born=max(machine.born, turn), kubelet=version)


def _zone_outage(at: Moment, machine: Machine) -> Machine:
    start, end = at.ago(17), at.ago(16.5)
    if machine.zone != SEARCH.zones[1] or at.now < start or machine.born > start:
        return machine
    if at.now < end:
        return replace(machine, ready="Unknown", ready_since=start)
    return replace(machine, rebooted=end)


def _spot_wave(at: Moment, machine: Machine) -> Machine:
    """Most spot machines are taken back three times over. Karpenter then falls back to on-demand for a while."""
    if not machine.spot or machine.slot >= machine.pool.size - 2:
        return machine
    notices = [at.ago(6) + turn * STEP for turn in range(3)]
    for replaced in [*(notice + 2 * _MINUTE for notice in notices), at.ago(4)]:
        if machine.born < replaced <= at.now:
            machine = replace(machine, born=replaced)
    if any(notice <= at.now < notice + 2 * _MINUTE for notice in notices):
        return replace(machine, taints=(("aws-node-termination-handler/spot-itn", "", "NoSchedule"),))
    return replace(machine, spot=not notices[-1] < machine.born < at.ago(4))


def _flapping(at: Moment, machine: Machine) -> Machine:
    """Down for 100 minutes in every seven hours, so some of the flaps fall between snapshots."""
    if (machine.pool.name, machine.slot) != ("worker", 1) or at.now < at.ago(5):
        return machine
    fell = at.now - (at.now - at.ago(5)) % (7 * HOUR)
    if at.now < fell + 100 * _MINUTE:
        return replace(machine, ready="False", ready_since=fell)
    return replace(machine, ready_since=fell + 100 * _MINUTE)


def _kernel_patch(at: Moment, machine: Machine) -> Machine:
    """One machine a day is cordoned and rebooted: the stores, then the data centre, whose last three still wait."""
    before = 0 if machine.site is EDGE else 6 if machine.pool.name == "control-plane" else 9
    turn = at.ago(14.5 - before - machine.slot)
    if at.now >= turn:
        return replace(machine, kernel=_PATCHED_KERNEL, rebooted=turn)
    return replace(machine, cordoned_since=turn - STEP) if at.now >= turn - STEP else machine


def _lost_gpu_driver(at: Moment, machine: Machine) -> Machine:
    if (machine.pool.name, machine.slot) != ("a100", 2) or at.now < at.ago(4):
        return machine
    return replace(machine, rebooted=at.ago(4), has_gpu_driver=False)


def _pool_drift(at: Moment, machine: Machine) -> Machine:
    """Someone gave the default pool bigger machines by hand, and left its declaration as it was."""
    if machine.pool.name != "default" or at.now < at.ago(11):
        return machine
    bigger = replace(machine.pool, instance_type="e2-standard-16", cpus=16, memory_gib=64)
    return replace(machine, pool=bigger, born=at.ago(11))


_STORIES = {
    SHOP.name: (_spot_wave,),
    PAYMENTS.name: (_rolling_upgrade,),
    TRAINING.name: (_lost_gpu_driver, _pool_drift),
    SEARCH.name: (_rolling_upgrade, _zone_outage),
    DATACENTER.name: (_kernel_patch, _flapping),
    EDGE.name: (_kernel_patch,),
}
