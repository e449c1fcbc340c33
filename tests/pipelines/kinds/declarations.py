"""Kinds and columns that the product does not have. As a pytest plugin, this declares them before anything runs."""

import tomllib

from nodeledger.kind import Kind
from nodeledger.kinds import declare_kind
from nodeledger.package_data import schema_data
from nodeledger.tables import declare_table

WORKSPACES = """
doc = "One row per workspace."
root = "workspaces"
order = ["cluster", "namespace", "name"]

[columns]
cluster = "shared"
uid = "shared"
namespace = { type = "text", path = ".metadata.namespace", doc = "The workspace's namespace." }
name = { type = "text", path = ".metadata.name", doc = "The workspace's name." }
node_name = { type = "text", path = ".spec.nodeName", doc = "The node that it runs on." }
labels = { type = "map", path = ".metadata.labels", keys = "labels", doc = "Its labels." }
extra = "shared"
valid_from = "shared"
valid_to = "shared"
"""
MOUNTS = """
doc = "One row per mount of a workspace."
root = "workspaces"
source = ".spec.mounts"
order = ["cluster", "uid"]

[columns]
cluster = "shared"
uid = "shared"
kind = { type = "text", path = ".kind", doc = "What is mounted." }
extra = "shared"
occurrence = "shared"
valid_from = "shared"
valid_to = "shared"
"""
ALARMS = """
doc = "One row per alarm."
role = "append_only"
root = "alarms"
order = ["cluster", "uid", "seen_at"]
latest = ["count"]

[columns]
cluster = "shared"
uid = "shared"
name = { type = "text", path = ".metadata.name", doc = "The alarm's name." }
count = { type = "int", path = ".count", doc = "How often it has rung." }
labels = { type = "map", path = ".metadata.labels", keys = "labels", doc = "Its labels." }
extra = "shared"
seen_at = "shared"
"""
for name, text in {"workspaces": WORKSPACES, "workspace_mounts": MOUNTS, "alarms": ALARMS}.items():
    declare_table(name, tomllib.loads(text))

WORKSPACE = Kind(
    name="Workspace",
    group="example.com",
    versions=("v1",),
    plural="workspaces",
    is_namespaced=True,
    is_default=False,
    allow=("metadata.labels", "spec.nodeName", "spec.mounts.kind", "status.probedAt"),
    volatile=("status.probedAt",),
    table="workspaces",
)
ALARM = Kind(name="Alarm", group="example.com", versions=("v1",), plural="alarms", is_default=False, table="alarms")
declare_kind(WORKSPACE)
declare_kind(ALARM)

NEW_COLUMNS = {
    "nodes": {"swap_bytes": {"type": "bigint", "path": ".status.nodeInfo.swap.capacity", "doc": "The node's swap."}},
    "taints": {"is_hard": {"type": "bool", "fill": "effect = 'NoSchedule'", "doc": "Filled for old rows only."}},
    "volumes": {"size_bytes": {"type": "bigint", "doc": "Nothing that is stored says this."}},
}
for name, columns in NEW_COLUMNS.items():
    declared = schema_data(f"tables/{name}")
    declare_table(name, declared | {"columns": declared["columns"] | columns})
