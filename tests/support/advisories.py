"""Small OSV records, and the shortest ways to import and to match them."""

import json
from pathlib import Path

import nodeledger
from nodeledger.advisories.match import Candidate, matches
from nodeledger.advisories.orders import Range
from nodeledger.advisories.osv import read_record
from nodeledger.advisories.products import Software, read
from nodeledger.config import Config

KUBELET, CONTAINERD = "k8s.io/kubelet", "github.com/containerd/containerd"
VECTORS = {
    "critical": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H",
    "high": "CVSS:3.1/AV:L/AC:L/PR:L/UI:N/S:U/C:H/I:H/A:H",
    "low": "CVSS:3.1/AV:L/AC:L/PR:H/UI:N/S:U/C:L/I:L/A:N",
}


def affected(package=KUBELET, ecosystem="Go", introduced="0", versions=None, details=None, **end):
    """`end` is the event that closes the range, if any."""
    events = [{"introduced": introduced}, *({kind: version} for kind, version in end.items())]
    return {
        "package": {"ecosystem": ecosystem, "name": package},
        "ranges": [{"type": "SEMVER" if ecosystem == "Go" else "ECOSYSTEM", "events": events}],
        "versions": versions or [],
        "ecosystem_specific": details or {},
    }


def osv(name, *entries, rated=None, **fields):
    severity = {"severity": [{"type": "CVSS_V3", "score": VECTORS[rated]}]} if rated else {}
    return {"id": name, "modified": "2026-01-01T00:00:00Z", "affected": list(entries), **severity, **fields}


def advise(warehouse, *records):
    (path := Path(warehouse).with_name("osv.json")).write_text(json.dumps(records))
    result = nodeledger.import_advisories(path, warehouse, config=Config(duckdb="none"))
    assert result.skipped == []
    return result


def verdict(record, component, version, platform="linux"):
    """None if the record does not hold the version, else its fixed version and why that is not certain."""
    software, (_, rows) = Software(component, version, platform), read_record(json.dumps(record).encode())
    own = [row for row in rows if row.product in read(software).products]
    found = matches(software, [Candidate(r.product, r.package, Range(*r[4:8]), r.operating_system) for r in own])
    return (found[-1].candidate.range.fixed, found[-1].reason) if found else None
