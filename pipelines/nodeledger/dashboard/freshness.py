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
    attempts = [row["last_attempt_at"] for row in live if row["last_attempt_at"] and row["last_attempt_at"] <= now()]
    notes = [f"{len(failing)} failing"] if failing else []
    notes += [f"last attempt {ago(now() - max(attempts))}"] if attempts else []
    notes += ["simulated"] if scope.reader.warehouse.is_demo() else []
    tone = "bad" if len(fresh) < len(live) else "warning" if failing else "good" if live else "neutral"
    label = f"{len(fresh)} of {count(len(live), 'cluster')} fresh"
    return part("freshness", label=label, tone=tone, notes=notes, address=scope.links.to("collection"))


def warnings(scope: Scope) -> list[str]:
    def named(clusters: list[str]) -> str:
        more = f" and {len(clusters) - _MOST_NAMES} more" if len(clusters) > _MOST_NAMES else ""
        return ", ".join(scope.short_names[name] for name in clusters[:_MOST_NAMES]) + more

    found, future = [], [name for name, row in scope.clusters.items() if row["is_future_dated"]]
    if future:
        found.append(f'A snapshot is dated in the future: {named(future)}. "nodeledger forget" undoes it.')
    stale = scope.in_state("stale")
    if stale := [name for name in stale if not scope.until or scope.until > scope.clusters[name]["stale_at"]]:
        last = text(max(scope.clusters[name]["last_ok_at"] for name in stale))
        found.append(f"Stale: {named(stale)}. Not observed since {last}, so the counts include the last known nodes.")
    if failing := scope.in_state("failing"):
        found.append(f"The last attempt at a snapshot failed: {named(failing)}.")
    if unseen := scope.in_state("never_seen"):
        found.append(f"Never observed, and so in no count: {named(unseen)}.")
    if scope.until and (unseen := _unobserved_at_the_end(scope, set(stale))):
        found.append(f"Not observed at {text(scope.until)}: {named(unseen)}. The counts include the last known nodes.")
    return found


def _unobserved_at_the_end(scope: Scope, told: set[str]) -> list[str]:
    rows = scope.reader.rows(sql(scope, "coverage").sql)
    # A silence starts at the last snapshot before it, and that instant itself was observed.
    gaps = (row for row in rows if row["is_gap"] and (row["state"], row["started_at"]) != ("silent", scope.stop))
    return [row["cluster"] for row in gaps if row["is_last"] and row["cluster"] not in told]
