"""`python -m benchmarks [CASE]...` runs some benchmarks, or all. It needs 10 GB in TMPDIR."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import (
    advisories,
    answers,
    bills,
    dashboard,
    files,
    history,
    lake,
    ledger,
    loads,
    pods,
    prometheus,
    servers,
    sync,
)

CASES = {
    "dlt": files.beside_dlt,
    "beside": files.beside_a_fleet,
    "shuffled": files.shuffled,
    "kubectl": servers.beside_kubectl,
    "clusters": servers.slow_clusters,
    "year": history.a_year,
    "ledger": ledger.many_clusters,
    "dashboard": dashboard.demo_and_year,
    "imports": loads.imports,
    "fleet": loads.fleets,
    "lake": lake.feed_and_iceberg,
    "sync": sync.a_month,
    "pods": pods.large_cluster,
    "bills": bills.large_bill,
    "advisories": advisories.whole_ecosystem,
    "dumps": files.many_dumps,
    "backfill": prometheus.ninety_days,
    "answers": answers.whole_year,
}

if unknown := set(sys.argv[1:]) - CASES.keys():
    sys.exit(f"Unknown: {', '.join(unknown)}. The cases are {', '.join(CASES)}.")
os.environ["NODELEDGER_CONFIG"] = os.devnull  # Default settings, whatever config lies in this folder.
for name in sys.argv[1:] or CASES:
    with TemporaryDirectory(prefix="nodeledger-bench-") as folder:
        CASES[name](Path(folder))
