"""Small Node documents, and the shortest ways to load and read them."""

import json
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from nodeledger.analytics.connection import Reader
from nodeledger.config import NO_CONFIG
from nodeledger.warehouse import commits
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.location import Warehouse

START = datetime(2026, 1, 1, tzinfo=UTC)


def hour(hours):
    return START + timedelta(hours=hours)


def node(name, *, uid=None, labels=None, annotations=None, ready="True", created=START, spec=None, info=None, **status):
    """`info` goes into status.nodeInfo, and other keywords replace keys of status."""
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name,
            "uid": uid or f"uid-{name}",
            "creationTimestamp": created.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "labels": labels or {},
            "annotations": annotations or {},
        },
        "spec": spec or {},
        "status": {
            "capacity": {"cpu": "4", "memory": "16Gi", "pods": "110"},
            "allocatable": {"cpu": "3920m", "memory": "15Gi", "pods": "110"},
            "conditions": [{"type": "Ready", "status": ready, "lastHeartbeatTime": "2026-01-01T00:00:00Z"}],
            "nodeInfo": {"kubeletVersion": "v1.33.3", "bootID": "boot-1", **(info or {})},
            **status,
        },
    }


def put(warehouse, cluster, at, documents=(), kind="Node", **attempt):
    """Leave a snapshot in the inbox. `at` is a time, or hours after START."""
    taken_at = at if isinstance(at, datetime) else hour(at)
    encoded = [json.dumps(document).encode() for document in documents]
    return Warehouse(warehouse).inbox.put(Attempt(cluster, kind, taken_at, **attempt), encoded)


def load(warehouse, config=NO_CONFIG, **options):
    from nodeledger.load.run import load_inbox

    return load_inbox(Warehouse(warehouse), config, **options)


def skip_facts(monkeypatch):
    """Storing the facts is nine tenths of a small load. Without them, a query works its rows out from the history."""
    monkeypatch.setattr("nodeledger.load.follow_up._add_facts", lambda *_: None)


def prepare_each(warehouse, config=NO_CONFIG, size=1):
    """Prepare the clusters that wait, in groups of a size. Returns the groups."""
    from nodeledger.load import groups
    from nodeledger.load.prepare import prepare

    found = groups.of_size(Warehouse(warehouse), config, size)
    assert [prepare(Warehouse(warehouse), config, group) for group in found] == [None] * len(found)
    return found


def load_early(warehouse):
    """As a loader does whose clock is far ahead."""
    with patch("nodeledger.load.waiting.latest_true_time", lambda: datetime.max.replace(tzinfo=UTC)):
        return load(warehouse)


def rows(warehouse, sql, parameters=None):
    with Reader(warehouse) as reader:
        return reader.query(sql, parameters).fetchall()


def commit_numbers(warehouse):
    """0, and then the numbers of the last ten commits."""
    return [0, *sorted(manifest.generation for manifest in commits.recent(Warehouse(warehouse).storage))]
