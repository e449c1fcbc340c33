"""The naive model of history: keep every snapshot, and compare neighbours. It shares no code with the product."""

from collections import Counter

from hypothesis import strategies as st

from nodeledger.analytics.connection import Reader
from nodeledger.maintain.verify_facts import differing_facts
from nodeledger.warehouse import published
from tests.support.nodes import hour, node

COLUMNS = {
    "nodes": "node_name, ready, labels['pool'], labels['noise']",
    "labels": "key, value",
    "conditions": "type, status",
    "taints": "key, effect",
    "images": "names[1]",
}


@st.composite
def fleets(draw):
    """Few choices, so that rows often stay, go and come back. Two uids share a name."""
    documents = []
    for uid in draw(st.lists(st.sampled_from("abcd"), unique=True)):
        labels = draw(st.dictionaries(st.sampled_from(["pool", "noise"]), st.sampled_from("xy")))
        taints = draw(st.lists(st.sampled_from(["NoSchedule", "NoExecute"]), max_size=2))
        images = draw(st.lists(st.sampled_from(["app:1", "app:2"]), max_size=3))
        document = node(
            "reused" if uid in "cd" else uid,
            uid=f"uid-{uid}",
            labels=labels,
            ready=draw(st.sampled_from(["True", "True", "False"])),
            spec={"taints": [{"key": "k", "effect": effect} for effect in taints]},
            images=[{"names": [name]} for name in images],
        )
        document["metadata"]["resourceVersion"] = str(draw(st.integers(0, 9)))
        documents.append(document)
    return documents


def _rows(document, scrubbed):
    metadata, status = document["metadata"], document["status"]
    labels = {key: value for key, value in metadata["labels"].items() if key not in scrubbed}
    ready = status["conditions"][0]["status"]
    return {
        "nodes": [(metadata["name"], ready == "True", labels.get("pool"), labels.get("noise"), ready)],
        "labels": list(labels.items()),
        "conditions": [("Ready", ready)],
        "taints": [(taint["key"], taint["effect"]) for taint in document["spec"]["taints"]],
        "images": [(image["names"][0],) for image in status["images"]],
    }


def state(documents, table, scrubbed=()):
    counts = Counter((d["metadata"]["uid"], row) for d in documents for row in _rows(d, scrubbed)[table])
    return {(uid, row, occurrence) for (uid, row), count in counts.items() for occurrence in range(count)}


def expected_history(snapshots, table, scrubbed=(), horizon=None):
    """`snapshots` maps (cluster, hour) to documents."""
    versions = []
    for cluster in {cluster for cluster, _ in snapshots}:
        since = {}
        for at in sorted(at for name, at in snapshots if name == cluster):
            present = state(snapshots[cluster, at], table, scrubbed)
            versions += [(cluster, row, since.pop(row), at) for row in list(since) if row not in present]
            since = dict.fromkeys(present, at) | since
        versions += [(cluster, row, start, None) for row, start in since.items()]
    width = 4 if table == "nodes" else None
    return Counter(
        (cluster, uid, *row[:width], hour(start), None if end is None else hour(end))
        for cluster, (uid, row, _), start, end in versions
        if end is None or horizon is None or end >= horizon
    )


def stored_history(connection, table):
    query = f"select cluster, node_uid, {COLUMNS[table]}, valid_from, valid_to from {table}_history"
    return Counter(connection.execute(query).fetchall())


def assert_history(warehouse, snapshots, scrubbed=(), horizons=None):
    with Reader(warehouse) as reader:
        for table in COLUMNS:
            expected = expected_history(snapshots, table, scrubbed, (horizons or {}).get(table))
            assert stored_history(reader.prepared(f"{table}_history"), table) == expected, table


def assert_facts_are_current(warehouse):
    with Reader(warehouse) as reader:
        assert published.why_behind(reader.warehouse.storage, reader.manifest).get("facts") is None
        differing = dict(differing_facts(reader.warehouse, reader.manifest))
        assert not differing, differing
