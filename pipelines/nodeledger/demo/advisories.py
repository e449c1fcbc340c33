"""Advisories for the demo's versions. None is real, and each says so in its id."""

from datetime import datetime
from typing import Any

from nodeledger.demo.machines import DAY
from nodeledger.times import rfc3339

_VECTORS = {
    "critical": "CVSS:3.1/AV:N/AC:L/PR:L/UI:N/S:C/C:H/I:H/A:H",
    "high": "CVSS:3.1/AV:L/AC:L/PR:L/UI:N/S:U/C:H/I:H/A:H",
    "medium": "CVSS:3.1/AV:L/AC:L/PR:L/UI:N/S:U/C:N/I:N/A:H",
}
# What it does, its severity, how many days ago it was published, its ecosystem and package, and its range.
_FLAWS = (
    ("lets a pod read another's volume", "critical", 27, "kubernetes", "k8s.io/kubelet", "1.35.4", "1.35.5"),
    ("lets an image write to the host", "high", 20, "Go", "github.com/containerd/containerd", "1.7.28", "1.7.29"),
    ("leaks memory on exec", "medium", 29, "kubernetes", "k8s.io/kubelet", "1.35.5", "1.35.7"),
    ("crashes on a malformed packet", "medium", 9, "Ubuntu:22.04:LTS", "linux", "0", "5.15.0-94.104"),
    ("logs a registry's password", None, None, "Go", "github.com/containerd/containerd/v2", "2.1.0", None),
)


def made_up_records(end: datetime) -> list[dict[str, Any]]:
    records = []
    for number, (effect, severity, days, ecosystem, package, introduced, fixed) in enumerate(_FLAWS, 1):
        events = [{"introduced": introduced}, *([{"fixed": fixed}] if fixed else [])]
        records.append(
            {
                "id": f"DEMO-MADE-UP-{number}",
                "modified": rfc3339(end),
                "published": rfc3339(end - days * DAY) if days else None,
                "summary": f"A made-up flaw that {effect}",
                "severity": [{"type": "CVSS_V3", "score": _VECTORS[severity]}] if severity else [],
                "affected": [
                    {
                        "package": {"ecosystem": ecosystem, "name": package},
                        "ranges": [{"type": "ECOSYSTEM", "events": events}],
                    }
                ],
            }
        )
    return records
