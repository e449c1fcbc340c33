"""Preparing groups side by side on one machine: one in this process, and each other in a process of its own.

They are plain commands, since `multiprocessing` would run the top of a user's script again.
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from subprocess import DEVNULL, PIPE

import msgspec

from nodeledger.config import NO_CONFIG, Config
from nodeledger.flatten.policy import KeyLists
from nodeledger.load.groups import Group
from nodeledger.load.limits import most_jobs
from nodeledger.load.prepare import describe_failure, prepare
from nodeledger.warehouse.location import Warehouse

_READ_SETTINGS = (*KeyLists.__struct_fields__, "rules", "memory_limit")


class _Task(msgspec.Struct):
    location: str
    config: Config | None
    group: Group
    threads: int


def prepare_all(warehouse: Warehouse, config: Config, groups: list[Group]) -> list[str]:
    """Returns a warning for each reason that a group was not prepared."""
    if not groups:
        return []
    location, threads = str(warehouse.storage.folder or warehouse), max(1, most_jobs(config) // len(groups))
    settings = None if config is NO_CONFIG else Config(**{name: getattr(config, name) for name in _READ_SETTINGS})
    command = [sys.executable, "-P", "-m", __name__]
    with ThreadPoolExecutor(len(groups)) as pool, ExitStack() as running:
        outcomes, failures = [], list[str | None]()
        for group in groups[1:]:
            try:
                worker = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
            except OSError as error:
                failures.append(f"no worker can be started ({error.strerror})")
            else:
                running.callback(worker.kill)  # After Ctrl-C, nothing waits for it.
                outcomes.append(pool.submit(_run, worker, _Task(location, settings, group, threads)))
        failures += [prepare(warehouse, config, groups[0], threads=threads), *(each.result() for each in outcomes)]
    return [describe_failure(cause) for cause in dict.fromkeys(failures) if cause]


def _run(worker: "subprocess.Popen[bytes]", task: _Task) -> str:
    said, _ = worker.communicate(msgspec.json.encode(task))
    return f"a worker ended with status {worker.returncode}" if worker.returncode else said.decode(errors="replace")


if __name__ == "__main__":
    given = msgspec.json.decode(sys.stdin.buffer.read(), type=_Task)
    failure = prepare(Warehouse(given.location), given.config or NO_CONFIG, given.group, threads=given.threads)
    sys.stdout.buffer.write((failure or "").encode(errors="replace"))
