"""What to tell the user about many clusters' attempts, in few words."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from nodeledger.kinds import KINDS
from nodeledger.times import rfc3339
from nodeledger.warehouse.attempt import Attempt

_NAMES_SHOWN = 8
_PARTICULAR = re.compile(r"https?://\S+|(?<!HTTP )(?<!\S)\S*\d\S*")


@dataclass(frozen=True)
class Cause:
    """Clusters that failed for one reason."""

    error_class: str
    error: str
    """As the first of the clusters met it. The others may differ in addresses, names and numbers."""
    clusters: list[str]

    def __str__(self) -> str:
        whose = "Its" if len(self.clusters) == 1 else "Their"
        return f"{some(self.clusters)}: {self.error} {whose} history is unchanged."


def causes(attempts: Iterable[Attempt]) -> list[Cause]:
    """The failed Node lists, grouped by cause."""
    groups: dict[tuple[str | None, str], Cause] = {}
    for attempt in attempts:
        if attempt.is_primary and attempt.status == "failed":
            error = attempt.error or ""
            alike = re.sub(rf"(?<=[\s\"'(]){re.escape(attempt.cluster)}(?!\w)", "0", error)
            keys = [(attempt.error_class, text) for text in (error, _PARTICULAR.sub("", alike))]
            cause = groups.get(keys[0]) or groups.get(keys[1]) or Cause(attempt.error_class or "", error, [])
            cause.clusters.append(attempt.cluster)
            groups.update(dict.fromkeys(keys, cause))
    return list({id(cause): cause for cause in groups.values()}.values())


def is_expected_denial(attempt: Attempt) -> bool:
    return attempt.error_class == "forbidden" and attempt.kind in KINDS and KINDS[attempt.kind].is_denial_expected


def warnings_about(attempts: Iterable[Attempt]) -> list[str]:
    """Other kinds that could not be listed, and clusters that are reached under several names."""
    unlisted: dict[str | None, list[Attempt]] = {}
    names: dict[str, list[str]] = {}
    for attempt in attempts:
        if not attempt.is_primary and attempt.status == "failed" and not is_expected_denial(attempt):
            unlisted.setdefault(attempt.error_class, []).append(attempt)
        elif attempt.is_primary and attempt.cluster_uid:
            names.setdefault(attempt.cluster_uid, []).append(attempt.cluster)
    found = []
    for error_class, failed in unlisted.items():
        kinds, clusters = some(each.kind for each in failed), some(each.cluster for each in failed)
        why = "forbidden. Ask for the right, or change kinds in the config." if error_class == "forbidden" else None
        found.append(f"{clusters}: nodes were listed, but not {kinds}: {why or failed[0].error}")
    return found + [
        f"{some(same)} are the same cluster (kube-system has the uid {uid}), so its nodes count under each name. "
        "Keep one, and exclude the rest in the config."
        for uid, same in names.items()
        if len(same) > 1
    ]


def describe_early(attempts: list[Attempt]) -> str:
    first = rfc3339(min(attempt.taken_at for attempt in attempts))
    return (
        f"{some(attempt.cluster for attempt in attempts)}: snapshots are dated in the future, from {first}, and wait "
        "in the inbox until their time. Check the clocks of the cluster and of this machine."
    )


def some(every: Iterable[str]) -> str:
    names = list(dict.fromkeys(every))
    shown = names[:_NAMES_SHOWN]
    if len(names) > _NAMES_SHOWN:
        shown.append(f"{len(names) - _NAMES_SHOWN:,} more")
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))
