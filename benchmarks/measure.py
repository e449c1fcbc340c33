"""Timing whole processes, and printing what was measured beside its target."""

import subprocess
import sys
from collections.abc import Sequence
from statistics import median
from typing import Any, NamedTuple

from nodeledger.analytics.connection import Reader
from nodeledger.maintain.verify import verify
from nodeledger.warehouse.location import Location

NODELEDGER = (sys.executable, "-m", "nodeledger")

# A child's peak memory starts at its parent's, so a small process starts it.
_LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def run(*command: object) -> Cost:
    done = subprocess.run([sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))[:300]} failed:\n{done.stderr}")
    seconds, peak = map(float, done.stdout.split())
    return Cost(seconds, peak / 1e6)


def typical(costs: Sequence[Cost]) -> Cost:
    """The median time and the highest peak."""
    return Cost(median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def show(work: str, result: object) -> None:
    print(f"{work:<58}{result}", flush=True)


def judge(work: str, value: float, *, least: float = 0, most: float = float("inf")) -> None:
    target = f"at least {least:,g}" if least else f"at most {most:,g}"
    show(f"  {work}", f"{value:,.2f} ({target}: {'met' if least <= value <= most else 'MISSED'})")


def check(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise SystemExit(f"Wrong result: {what} is {found}, and should be {expected}.")


def check_warehouse(warehouse: Location, query: str, expected: tuple[Any, ...]) -> None:
    check("what verify finds", verify(warehouse), [])
    with Reader(warehouse) as reader:
        check(query, reader.query(query).fetchall(), [expected])
