"""A made-up zip with the size and shape of Ubuntu's, against 2,000 nodes in 30 clusters that all run its kernels.

It has 72,000 records. One in six is about a kernel, in 150 packages, and a fifth of those have no fix.
"""

import random
import zipfile
from datetime import timedelta
from functools import cache
from pathlib import Path

from msgspec import Raw, json

from benchmarks.measure import NODELEDGER, check_warehouse, judge, run, show
from nodeledger.times import now, rfc3339
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.location import Warehouse

_RECORDS, _NODES, _CLUSTERS, _DAYS, _BUILDS = 72_000, 2_000, 30, 5, 90
_FLAVOURS = ["azure", *(f"flavour{number}" for number in range(49))]
_SERIES = {"20.04": "5.4", "22.04": "5.15", "24.04": "6.8"}


@cache
def _entry(package: str, release: str, fixed_in: int) -> Raw:
    versions = [f"{_SERIES[release]}.0-{1000 + build}.{build + 7}" for build in range(_BUILDS + 1)]
    events = [{"introduced": "0"}, *[{"fixed": versions[fixed_in]}] * (fixed_in < _BUILDS)]
    parts = ("headers", "image", "modules", "tools")
    entry = {
        "package": {"ecosystem": f"Ubuntu:{release}:LTS", "name": package},
        "ranges": [{"type": "ECOSYSTEM", "events": events}],
        "versions": versions[:fixed_in],
        "ecosystem_specific": {"binaries": [{"binary_name": f"{package}-{x}-{versions[fixed_in]}"} for x in parts]},
    }
    return Raw(json.encode(entry))


def write(path: Path) -> int:
    """Returns how many records hold the newest azure kernel."""
    dice, unfixed = random.Random(0), 0
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(_RECORDS):
            packages = ["openssl"] if number % 6 else [f"linux-{flavour}" for flavour in _FLAVOURS]
            fixed_in = _BUILDS if dice.random() < 0.2 else dice.randrange(1, _BUILDS)
            unfixed += fixed_in == _BUILDS and not number % 6
            record = {
                "id": f"MADE-UP-{number}",
                "modified": rfc3339(now()),
                "published": rfc3339(now() - timedelta(days=number % 1000)),
                "details": dice.randbytes(6500).hex(),
                "severity": [{"type": "Ubuntu", "score": dice.choice(["low", *["medium"] * 18, "high"])}],
                "affected": [_entry(package, release, fixed_in) for package in packages for release in _SERIES],
            }
            archive.writestr(f"{record['id']}.json", json.encode(record))
    return unfixed


def _node(name: str, build: int) -> bytes:
    info = {"osImage": "Ubuntu 22.04.5 LTS", "kernelVersion": f"5.15.0-{1000 + build}-azure"}
    return json.encode({"metadata": {"name": name}, "status": {"nodeInfo": info}})


def _observe(warehouse: Warehouse, days_ago: int) -> None:
    """The nodes start on three older kernels, and a third of them move to the newest."""
    for cluster in range(_CLUSTERS):
        documents = []
        for number in range(cluster, _NODES, _CLUSTERS):
            build = _BUILDS - 1 if number % 3 == 0 and days_ago < 2 else _BUILDS - 2 - number % 7 % 3
            documents.append(_node(f"n{number}", build))
        warehouse.inbox.put(Attempt(f"c{cluster}", "Node", now() - timedelta(days=days_ago)), documents)


def whole_ecosystem(folder: Path) -> None:
    warehouse, unfixed = Warehouse(folder / "warehouse"), write(path := folder / "all.zip")
    show("the zip", f"{path.stat().st_size / 1e6:,.0f} MB")
    for days_ago in range(_DAYS, 0, -1):
        _observe(warehouse, days_ago)
    run(*NODELEDGER, "load", "--warehouse", warehouse)
    for work in ("importing it", "the same again"):
        show(work, cost := run(*NODELEDGER, "import-advisories", path, "--warehouse", warehouse))
        judge("  peak memory, MB", cost.megabytes, most=1000)
    for work in ("the first load of a day", "a later load"):
        _observe(warehouse, 0)
        show(work, run(*NODELEDGER, "load", "--warehouse", warehouse))
    _report(warehouse)
    query = "select count(*) from node_vulnerabilities where fixed_version is null"
    check_warehouse(warehouse, query, (unfixed * _NODES,))

    for days_ago in range(40, 0, -1):
        documents = (_node(f"{days_ago}-{number}", _BUILDS - 10 + days_ago // 8) for number in range(400))
        warehouse.inbox.put(Attempt("churn", "Node", now() - timedelta(days=days_ago)), documents)
    show("loading 16,000 nodes that each lived a day", run(*NODELEDGER, "load", "--warehouse", warehouse))
    show(
        "  rows of node_vulnerabilities", f"{sum(f.rows for f in warehouse.manifest().files['node_vulnerabilities']):,}"
    )
    record = {"id": "NEW", "modified": rfc3339(now()), "affected": [_entry("linux-azure", "22.04", _BUILDS)]}
    (path := folder / "new.json").write_bytes(json.encode(record))
    show("importing a record that matches", run(*NODELEDGER, "import-advisories", path, "--warehouse", warehouse))
    _report(warehouse)


def _report(warehouse: Warehouse) -> None:
    for report in (["vulnerabilities"], ["patch-time"], ["exposure", "--advisory", "MADE-UP-0"]):
        show(f"report {report[0]}", run(*NODELEDGER, "report", *report, "-o", "csv", "--warehouse", warehouse))
