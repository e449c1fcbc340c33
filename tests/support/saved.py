"""Files as kubectl and people save them."""

import io
import json
import tarfile
import zipfile
from pathlib import Path

import yaml

from nodeledger.extract.files.path import read_path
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
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(_as_bytes(content))
    return name


def pack(name, files, form):
    """Save these files, by their paths, as a folder, zip, tar or tar.gz."""
    files = {path: _as_bytes(content) for path, content in files.items()}
    if form == "folder":
        for path, content in files.items():
            save(f"{name}/{path}", content)
    elif form == "zip":
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, content in files.items():
                archive.writestr(path, content)
    else:
        with tarfile.open(name, "w:gz" if form == "tar.gz" else "w") as archive:
            for path, content in files.items():
                member = tarfile.TarInfo(path)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return name


def _as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content, indent=4)).encode()


def read(path, **options):
    """The documents of each kind in a path."""
    return {
        kind: [json.loads(bytes(raw)) for raw in raws] for kind, raws in read_path(path, **options).documents.items()
    }
