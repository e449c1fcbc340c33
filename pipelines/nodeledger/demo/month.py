"""What happens to the demo's clusters. Each story is a function from a machine to that machine as the story has it."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import lru_cache

from nodeledger.demo.documents import node_json
from nodeledger.demo.events import Event, claim_document, event_document, of_arrival, of_departure, of_state
from nodeledger.demo.machines import DAY, HOUR, MINUTE, Departure, Machine, Pool, Site, cause_of_leaving, machine_at
from nodeledger.demo.pods import namespaces_of, pods_on
from nodeledger.demo.server import SimulatedCluster
from nodeledger.demo.sites import DATACENTER, DECLARED, EDGE, PAYMENTS, SEARCH, SHOP, TRAINING
from nodeledger.kind import Json

STEP = 4 * HOUR
"""The time between two snapshots."""

_SECOND = timedelta(seconds=1)
_PATCHED_KERNEL = "5.15.0-160-generic"
_BAD_KERNEL = "6.8.0-1099-azure"
_UPGRADES = {SEARCH.name: (25, "v1.36.1"), PAYMENTS.name: (12, SHOP.version)}
"""How many days ago each control plane was upgraded, and to what."""


@dataclass(frozen=True)
class Moment:
    """A time in the month that ends at `until`, or after it."""

    now: datetime
    until: datetime

    def ago(self, days: float) -> datetime:
        """A time before the month's end. It falls a little before a snapshot, never on one."""
        return self.until - round(days * 24 * 60 + 1) * MINUTE

    def machine(self, site: Site, pool: Pool, slot: int) -> Machine | None:
        machine = machine_at(site, pool, slot, self.now, self.until)
        for story in _STORIES.get(site.name, ()):
            machine = machine and story(self, machine)
        return machine

    def machines(self, site: Site) -> list[Machine]:
        return [machine for machine in _slots(self, site) if machine]

    def events(self, site: Site, hours_ago: int = 0) -> list[Event]:
        """Those that the cluster holds now, or held earlier in this STEP. It keeps each for an hour."""
        start, listed_at = self.now - STEP, self.now - hours_ago * HOUR
        step = (self.now - self.until) // STEP
        # A departure's Events begin a few minutes before it.
        changes = [event for near in range(step - 1, step + 2) for event in _turnover(site, self.until, near)]
        states = [event for machine in self.machines(site) for event in of_state(machine, start)]
        return [event for event in changes + states if listed_at - HOUR < event.at <= listed_at]

    def changing_kinds(self, site: Site) -> dict[str, list[Json]]:
        """The documents that change along with the nodes."""
        claims = [claim_document(each) for each in self.machines(site) if each.pool.platform == "karpenter"]
        pods = [pod for machine in self.machines(site) for pod in pods_on(machine)]
        always = {"Event": list(map(event_document, self.events(site))), "Namespace": namespaces_of(site), "Pod": pods}
        return always | ({"NodeClaim": claims} if claims else {})

    def cluster(self, site: Site) -> SimulatedCluster:
        days, upgraded = _UPGRADES.get(site.name, (0, site.version))
        return SimulatedCluster(
            [node_json(machine, self.now) for machine in self.machines(site)],
            kinds={"RuntimeClass": [], **self.changing_kinds(site), **DECLARED.get(site.name, {})},
            version=upgraded if self.now >= self.ago(days) else site.version,
            fails_with=503 if site is EDGE and self.ago(9) <= self.now < self.ago(8) else None,
            retry_after=3600,  # Past any deadline, so the demo does not sit through the extractor's retries.
        )


def departures(site: Site, until: datetime, step: int) -> Iterator[Departure]:
    """The machines that went in one STEP. The step -1 ends at `until`."""
    start, stop = Moment(until + step * STEP, until), Moment(until + (step + 1) * STEP, until)
    for machine, last in zip(_slots(start, site), _slots(stop, site), strict=True):
        since = start.now
        while machine and not (last and last.born == machine.born):
            since, successor = _end_of(machine, since, stop)
            yield Departure(machine, since, cause_of_leaving(machine, successor))
            machine = successor
    yield from (each for each in _short_lives(stop, site) if start.now < each.at <= stop.now)


def _end_of(machine: Machine, there_at: datetime, gone: Moment) -> tuple[datetime, Machine | None]:
    """The first second without the machine, and what its slot holds then."""

    def held(seconds: int) -> Machine | None:
        return replace(gone, now=there_at + seconds * _SECOND).machine(machine.site, machine.pool, machine.slot)

    def is_gone(seconds: int) -> bool:
        return not (found := held(seconds)) or found.born != machine.born

    seconds = bisect_left(range((gone.now - there_at) // _SECOND), True, key=is_gone)
    return there_at + seconds * _SECOND, held(seconds)


@lru_cache(maxsize=64)
def _slots(at: Moment, site: Site) -> list[Machine | None]:
    return [at.machine(site, pool, slot) for pool in site.pools for slot in range(pool.size + pool.burst)]


@lru_cache(maxsize=64)
def _turnover(site: Site, until: datetime, step: int) -> list[Event]:
    """The Events of the machines that came or went in one STEP."""
    start, gone = until + step * STEP, list(departures(site, until, step))
    earlier = {(each.pool.name, each.slot, each.born) for each in Moment(start, until).machines(site)}
    machines = [*(each.machine for each in gone), *Moment(start + STEP, until).machines(site)]
    new = [each for each in machines if (each.pool.name, each.slot, each.born) not in earlier]
    return [event for events in (*map(of_arrival, new), *map(of_departure, gone)) for event in events]


def _short_lives(at: Moment, site: Site) -> Iterator[Departure]:
    """In the spot wave, some replacements are taken back too, before any snapshot has seen them."""
    for number in range(6 if site is SHOP else 0):
        born = at.ago(6) + number // 2 * STEP + (10 + number) * MINUTE
        machine = Machine(site, site.pools[1], 30 + number, born, site.version, spot=True, release=0)
        yield Departure(machine, born + (20 + 7 * number) * MINUTE, "interrupted")


def _rolling_upgrade(at: Moment, machine: Machine) -> Machine:
    """Pool after pool, nodes are replaced. The database's second node never drains, and the rest wait behind it."""
    days, version = _UPGRADES[machine.site.name]
    pool, slot = machine.pool, machine.slot
    turn = at.ago(days - 0.5 - 1.5 * machine.site.pools.index(pool) - 1.5 * min(slot / pool.size, 1))
    if at.now < turn:
        return machine
    if pool.name == "ledger-db" and slot > 0:
        return replace(machine, cordoned_since=turn) if slot == 1 else machine
    return replace(machine, born=max(machine.born, turn), kubelet=version, replaces="upgraded")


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
    for replaced in [*(notice + 2 * MINUTE for notice in notices), at.ago(4)]:
        if machine.born < replaced <= at.now:
            # In the end Karpenter swaps the on-demand machines for cheaper ones.
            why = "consolidated" if replaced == at.ago(4) else "interrupted"
            machine = replace(machine, born=replaced, replaces=why)
    if any(notice <= at.now < notice + 2 * MINUTE for notice in notices):
        return replace(machine, taints=(("aws-node-termination-handler/spot-itn", "", "NoSchedule"),))
    return replace(machine, spot=not notices[-1] < machine.born < at.ago(4))


def _flapping(at: Moment, machine: Machine) -> Machine:
    """Down for 100 minutes in every seven hours, so some of the flaps fall between snapshots."""
    if (machine.pool.name, machine.slot) != ("worker", 1) or at.now < at.ago(5):
        return machine
    fell = at.now - (at.now - at.ago(5)) % (7 * HOUR)
    if at.now < fell + 100 * MINUTE:
        return replace(machine, ready="False", ready_since=fell)
    return replace(machine, ready_since=fell + 100 * MINUTE)


def _kernel_patch(at: Moment, machine: Machine) -> Machine:
    """One machine a day is cordoned and rebooted: the stores, then the data centre, whose last three still wait."""
    before = 0 if machine.site is EDGE else 6 if machine.pool.name == "control-plane" else 9
    turn = at.ago(14.5 - before - machine.slot)
    if at.now >= turn:
        return replace(machine, kernel=_PATCHED_KERNEL, rebooted=turn)
    return replace(machine, cordoned_since=turn - STEP) if at.now >= turn - STEP else machine


def _bad_kernel(at: Moment, machine: Machine) -> Machine:
    """The index pool is patched under cordons. On the new kernel each machine hangs twice, until it is rebooted."""
    turn = at.ago(10.5) + machine.slot * STEP
    if machine.pool.name != "index" or at.now < turn - STEP:
        return machine
    if at.now < turn:
        return replace(machine, cordoned_since=turn - STEP)
    machine = replace(machine, kernel=_BAD_KERNEL, rebooted=turn, detector="KernelDeadlock")
    for hung in (turn + days * DAY - HOUR for days in (2, 5 + machine.slot % 2)):
        if at.now >= hung + 2 * HOUR:
            machine = replace(machine, rebooted=hung + 2 * HOUR)
        elif at.now >= hung:
            return replace(machine, ready="False", ready_since=hung, is_detected=True)
    return machine


def _lemon(at: Moment, machine: Machine) -> Machine:
    """Bad memory brings one server down again and again. After the second time it is reinstalled, as a new node."""
    if (machine.pool.name, machine.slot) != ("worker", 6):
        return machine
    machine = replace(machine, detector="CperHardwareErrorFatal")
    if at.now >= at.ago(20):
        machine = replace(machine, born=at.ago(20), first_born=machine.born, replaces="reinstalled")
    for failed in map(at.ago, (27, 22, 13, 8, 3)):
        if failed <= at.now < failed + 5 * HOUR:
            return replace(machine, ready="Unknown", ready_since=failed, is_detected=True)
        if machine.born < failed <= at.now:
            machine = replace(machine, rebooted=failed + 5 * HOUR)
    return machine


def _lost_gpu_driver(at: Moment, machine: Machine) -> Machine:
    if (machine.pool.name, machine.slot) != ("a100", 2) or at.now < at.ago(4):
        return machine
    return replace(machine, rebooted=at.ago(4), has_gpu_driver=False)


def _pool_drift(at: Moment, machine: Machine) -> Machine:
    """Someone gave the default pool bigger machines by hand, and left its declaration as it was."""
    if machine.pool.name != "default" or at.now < at.ago(11):
        return machine
    bigger = replace(machine.pool, instance_type="e2-standard-16", cpus=16, memory_gib=64)
    return replace(machine, pool=bigger, born=at.ago(11), replaces="resized")


_STORIES = {
    SHOP.name: (_spot_wave,),
    PAYMENTS.name: (_rolling_upgrade,),
    TRAINING.name: (_lost_gpu_driver, _pool_drift),
    SEARCH.name: (_rolling_upgrade, _zone_outage, _bad_kernel),
    DATACENTER.name: (_kernel_patch, _flapping, _lemon),
    EDGE.name: (_kernel_patch,),
}
