"""A custom kind, RackSlot, and its objects."""

import json
from pathlib import Path

from tests.support.nodes import hour

NODE_NAME, WATTS = 'node_name = ".spec.node"', 'watts = { path = ".status.power.watts", type = "int" }'


def declare(*columns, before="", path="nodeledger.toml", **settings):
    """Write a config. By default it has the columns node_name and watts."""
    entry = {"name": "RackSlot", "group": "dc.example.org", "version": "v2", "plural": "rackslots"} | settings
    lines = [before, "[[custom_kinds]]", *(f"{key} = {json.dumps(value)}" for key, value in entry.items())]
    Path(path).write_text("\n".join([*lines, "[custom_kinds.columns]", *(columns or (NODE_NAME, WATTS))]))
    return path


def slot(name, node="a", watts=300, labels=None, spec=None, **status):
    return {
        "apiVersion": "dc.example.org/v2",
        "kind": "RackSlot",
        "metadata": {"name": name, "labels": labels or {}, "annotations": {"note": "hunter2"}},
        "spec": {"node": node, "bmc": {"password": "hunter2"}, **(spec or {})},
        "status": {"power": {"watts": watts}, **status},
    }


def save(documents, at, cluster="prod"):
    """The arguments that import these documents, at some hours after the start."""
    Path("saved.json").write_text(json.dumps({"kind": "List", "items": documents}))
    return "import", "saved.json", "--cluster", cluster, "--at", hour(at).isoformat()
