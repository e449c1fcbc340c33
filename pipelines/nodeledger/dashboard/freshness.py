"""What every page says of how far its clusters' record can be trusted."""

from markupsafe import Markup

from nodeledger.dashboard.markup import ago, part, text
from nodeledger.dashboard.queries import sql
from nodeledger.dashboard.scope import Scope
from nodeledger.formatting import count
from nodeledger.times import now

_MOST_NAMES = 4


def summary(scope: Scope) -> Markup:
    live = [row for row in scope.clusters.values() if row["state"] != "retired"]
    fresh, failing = scope.in_state("ok", "failing"), scope.in_state("failing")
    notes = [f"{len(failing)} failing"] if failing else []
    if times := [row["last_ok_at"] for row in live if row["last_ok_at"]]:
        newest, oldest = ago(now() - max(times)), ago(now() - min(times))
        notes.append(f"last observed {newest}" if newest == oldest else f"last observed between {newest} and {oldest}")
    notes += ["simulated"] if scope.reader.warehouse.is_demo() else []
    tone = "bad" if len(fresh) < len(live) else "warning" if failing else "good" if live else "neutral"
    label = f"{len(fresh)} of {count(len(live), 'cluster')} fresh"
    return part("freshness", label=label, tone=tone, notes=notes, address=scope.links.to("collection"))


def alarm(scope: Scope) -> str:
    """For a wall screen, on which old data looks like good news."""
    if not (unseen := scope.worst_first(scope.in_state("stale", "never_seen"))):
        return ""
    times = [scope.clusters[name]["last_ok_at"] for name in scope.in_state("stale")]
    oldest = f" The oldest snapshot is from {ago(now() - min(times))}." if times else ""
    return f"Stale data: {named(scope, unseen)}.{oldest}"


def warnings(scope: Scope) -> list[str]:
    found, future = [], [name for name, row in scope.clusters.items() if row["is_future_dated"]]
    if future:
        found.append(f'A snapshot is dated in the future: {named(scope, future)}. "nodeledger forget" undoes it.')
    stale = [name for name in scope.in_state("stale") if (scope.until or now()) > scope.clusters[name]["stale_at"]]
    found += _stale_since(scope, stale)
    if failing := scope.in_state("failing"):
        found.append(f"The last attempt at a snapshot failed: {named(scope, failing)}.")
    if unseen := scope.in_state("never_seen"):
        found.append(f"Never observed, and so in no count: {named(scope, unseen)}.")
    if scope.until and (unseen := _unobserved_at_the_end(scope, set(stale))):
        found.append(
            f"Not observed at {text(scope.until)}: {named(scope, unseen)}. The counts include the last known nodes."
        )
    return found


def _stale_since(scope: Scope, stale: list[str]) -> list[str]:
    """A line for the clusters of each minute, the oldest first. If there are too many, the last has all the rest."""
    by_minute: dict[str, list[str]] = {}
    for name in sorted(stale, key=lambda name: scope.clusters[name]["last_ok_at"]):
        by_minute.setdefault(text(scope.clusters[name]["last_ok_at"])[:-3], []).append(name)
    lines = [
        f"Stale: {named(scope, names)}. Not observed since {last}, so the counts include the last known nodes."
        for last, names in by_minute.items()
    ]
    if len(lines) <= _MOST_NAMES:
        return lines
    rest = [name for names in [*by_minute.values()][_MOST_NAMES - 1 :] for name in names]
    return [*lines[: _MOST_NAMES - 1], f"Also stale, each since its own time: {named(scope, rest)}."]


def named(scope: Scope, clusters: list[str]) -> str:
    more = f" and {len(clusters) - _MOST_NAMES} more" if len(clusters) > _MOST_NAMES else ""
    return ", ".join(scope.short_names[name] for name in clusters[:_MOST_NAMES]) + more


def _unobserved_at_the_end(scope: Scope, told: set[str]) -> list[str]:
    rows = scope.reader.rows(sql(scope, "coverage").sql)
    # A silence starts at the last snapshot before it, and that instant itself was observed.
    gaps = (row for row in rows if row["is_gap"] and (row["state"], row["started_at"]) != ("silent", scope.stop))
    return [row["cluster"] for row in gaps if row["is_last"] and row["cluster"] not in told]
