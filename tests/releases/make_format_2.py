"""Writes format_2.tar.xz, a small warehouse of release 0.2.0, and format_2.json, its rows as that release read them.

Run it from the repository's root with the Python of an environment that has that release installed. Both files are kept
as they are: a later release must open what the earlier one wrote, so they are never made again with newer code.
"""

import json
import subprocess
import sys
import tarfile
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from make_format_1 import CONFIG, node, objects

from nodeledger.kinds import KINDS
from nodeledger.warehouse import catalog
from nodeledger.warehouse.inbox import Attempt
from nodeledger.warehouse.location import Warehouse

SETTINGS = 'prices = "prices.csv"\nextra_kinds = ["Pod"]\n'
BILL = """\
BillingAccountId,BillingCurrency,BillingPeriodStart,ChargeCategory,ChargeClass,ChargePeriodStart,ChargePeriodEnd,\
EffectiveCost,ResourceId
1,USD,2026-01-01,Usage,,2026-01-03,2026-01-04,7,i-0a
1,USD,2026-01-01,Usage,,2026-01-04,2026-01-05,7,i-0a
1,USD,2026-01-01,Usage,,2026-01-04,2026-01-05,3,a-bucket
1,USD,2026-02-01,Usage,Correction,2026-01-04,2026-01-05,-2,i-0a
"""


def later_kinds(day):
    def named(name, **more):
        return {"name": name, "uid": f"uid-{name}", "creationTimestamp": "2026-01-01T00:00:00Z", **more}

    container = {"name": "web", "image": "web:1", "resources": {"requests": {"cpu": "500m", "memory": "1Gi"}}}
    pod = {"metadata": named(f"web-{day // 2}", namespace="shop"), "spec": {"nodeName": "a", "containers": [container]}}
    event = {
        "metadata": named(f"a.{day}", namespace="default"),
        "involvedObject": {"kind": "Node", "name": "a"},
        "reason": "Rebooted",
        "lastTimestamp": f"2026-01-0{day}T00:00:00Z",
    }
    claim = {"apiVersion": "karpenter.sh/v1", "metadata": named("claim"), "status": {"nodeName": "a"}}
    pool = {"name": "a", "generation": 1, "resourceSliceCount": 1}
    offer = {"driver": "gpu.nvidia.com", "nodeName": "a", "pool": pool, "devices": [{"name": f"gpu-{day // 3}"}]}
    return {
        "Pod": [pod],
        "Event": [event],
        "NodeClaim": [claim],
        "ResourceSlice": [{"metadata": named("slice"), "spec": offer}],
    }


def main(folder):
    warehouse = Warehouse(folder / "warehouse")
    (folder / "nodeledger.toml").write_text(SETTINGS + CONFIG.replace("payments", "shop"))
    (folder / "prices.csv").write_text("instance_type,price\nm6i.large,0.1\n")
    (folder / "bill.csv").write_text(BILL)

    def run(*arguments, status=0):
        done = subprocess.run([sys.executable, "-m", "nodeledger", *arguments], cwd=folder, stdout=subprocess.PIPE)
        assert done.returncode == status
        return done.stdout

    def put(cluster, day, kind, documents, **fields):
        attempt = Attempt(cluster, kind, datetime(2026, 1, day, tzinfo=UTC), **fields)
        warehouse.inbox.put(attempt, [KINDS[kind].extract(json.dumps(document).encode()) for document in documents])

    def read_all():
        names = (name for name, (_, is_whole) in catalog.relations().items() if is_whole)
        return {name: json.loads(run("sql", f"from {name} order by all", "-o", "json")) for name in names}

    for day in range(1, 6):
        for kind, documents in (objects(day) | later_kinds(day)).items():
            put("prod", day, kind, documents, server_version="v1.33.4", cluster_uid="uid-prod")
        put("old-name", day, "Node", [node("s", day)])
        run("load")
        if day == 3:
            run("check", "not_ready", "not_observed", status=4)
    (folder / "nodeledger.toml").write_text(SETTINGS + CONFIG)
    run("rename", "old-name", "staging")
    run("scrub", "example.com/token")
    run("import-bill", "bill.csv")
    unpruned = read_all()
    run("prune", "--before", "2026-01-02T12:00:00Z")
    put("prod", 7, "Node", [node("a", 5), node("d", 5)], server_version="v1.33.4", cluster_uid="uid-prod")
    put("prod", 7, "Pod", later_kinds(7)["Pod"], server_version="v1.33.4", cluster_uid="uid-prod")

    rows = read_all()
    assert [name for name in rows if not rows[name]] == ["notify_progress"]
    rows |= {f"{name} before the prune": found for name, found in unpruned.items() if found != rows[name]}
    tables = (f'"{view}": [\n' + ",\n".join(map(json.dumps, found)) + "\n]" for view, found in rows.items() if found)
    Path(__file__).with_name("format_2.json").write_text("{\n" + ",\n".join(tables) + "\n}\n")
    with tarfile.open(Path(__file__).with_name("format_2.tar.xz"), "w:xz") as archive:
        archive.add(folder / "warehouse", "warehouse")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
