"""Files as kubectl and people save them."""

import json
from pathlib import Path

import yaml

from nodeledger.extract.saved.path import read_path
from tests.support.nodes import hour, node


def beating(name, at=0, revision=None, **fields):
    """A node whose heartbeat is `at` hours after START."""
    document = node(name, **fields)
    document["status"]["conditions"][0]["lastHeartbeatTime"] = hour(at).strftime("%Y-%m-%dT%H:%M:%SZ")
    if revision:
        document["metadata"]["resourceVersion"] = str(revision)
    return document


def listed(*items, **metadata):
    """kubectl's List, with its keys in kubectl's order."""
    return {"apiVersion": "v1", "items": list(items), "kind": "List", "metadata": {"resourceVersion": "", **metadata}}


def custom(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def as_yaml(*documents):
    return yaml.safe_dump_all(json.loads(json.dumps(documents)))


def save(name, content):
    """Write bytes, text or a document under the working directory, which is the test's own."""
    if not isinstance(content, bytes):
        content = (content if isinstance(content, str) else json.dumps(content, indent=4)).encode()
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content)
    return name


def read(path, **options):
    """The documents of each kind in a path."""
    return {
        kind: [json.loads(bytes(raw)) for raw in raws] for kind, raws in read_path(path, **options).documents.items()
    }
