"""What an answer cannot tell, because a cluster was not observed, a kind was not collected or a table was pruned."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from nodeledger.analytics.selection import END_OF_TIME, Cluster, Selection
from nodeledger.kinds import KINDS, PRIMARY
from nodeledger.package_data import statement
from nodeledger.times import CLOCK_SLACK, now, rfc3339
from nodeledger.warehouse import catalog

_MOST_SPANS = 10


class Span(NamedTuple):
    start: datetime
    stop: datetime
    cause: str


class Doubts(NamedTuple):
    warnings: list[str]
    untold: dict[str, str]
    """The clusters of which having no row proves nothing, each with the reason."""
    gaps: dict[str, list[Span]]
    """The parts of the range in which each cluster was not observed."""


def histories_in(sql: str) -> set[str]:
    """The tables whose past a query reads, which is what a prune takes."""
    relations = catalog.relations()
    return {relations[name][0].name for name in catalog.needed_by(sql) if name in relations and relations[name][1]}


def doubts(
    selection: Selection,
    start: datetime | None = None,
    stop: datetime | None = None,
    needs: Sequence[Sequence[str]] = (),
    *,
    tables: Collection[str] = (),
    name_gaps: bool = True,
    exempt: Collection[str] = (),
    by_label: bool = False,
) -> Doubts:
    """For a range, or with no times for the latest known state.

    The answer reads the past of `tables`. The clusters that are `exempt` need no other kind.
    """
    found = Doubts(list(selection.caveats(start, stop, tables)), {}, {})
    states = {"stale": "stale", "never_seen": "never observed"}
    found.untold.update({c.name: states[c.state] for c in selection.clusters if c.state in states})
    if not start and {cluster.state for cluster in selection.clusters} == {"retired"}:
        found.warnings.append(f"retired, so the latest state is empty: {', '.join(selection.names)}")
    seen = [cluster for cluster in selection.clusters if cluster.last_ok_at]
    gaps = found.gaps
    beside_images = {KINDS[kind].table for kinds in needs if "images" in kinds for kind in kinds if kind in KINDS}
    if start and stop and seen:
        gaps |= _spans(selection, seen, [PRIMARY.name], start, stop)
        # Without pods, the lists of images say as much as they do where pods were never collected.
        is_pruned = bool(selection.pruned(set(tables) - beside_images, stop))
        for cluster in seen:
            cause = next((gap.cause for gap in gaps.get(cluster.name, []) if gap[:2] == (start, stop)), None)
            # A retired cluster is known to have no nodes.
            if (cause or is_pruned) and cause != "retired":
                found.untold.setdefault(cluster.name, "pruned" if is_pruned else "not observed then")
        if name_gaps:
            is_asked_for = bool(selection.globs) or all(cluster.state == "retired" for cluster in seen)
            news = {name: s for name, s in gaps.items() if is_asked_for or s != [Span(start, stop, "retired")]}
            found.warnings.extend(_in_words("not observed", news))
    _doubt_backfilled(selection, start, stop, found, by_label)
    for kinds in needs:
        if "images" in kinds:
            _doubt_images(selection, stop, found)
            if "pods" in beside_images:
                _doubt_pods(selection, stop, found)
            continue
        what = f"{' or '.join(kinds)} not collected"
        missing = _not_collected(selection, [c for c in seen if c.name not in exempt], kinds, start, stop, gaps)
        found.warnings.extend(_in_words(what, {name: spans for name, (spans, _) in missing.items()}))
        for name in (name for name, (_, is_whole) in missing.items() if is_whole):
            found.untold.setdefault(name, what)
    return found


def _doubt_backfilled(
    selection: Selection, start: datetime | None, stop: datetime | None, found: Doubts, by_label: bool
) -> None:
    start, stop = start or now(), stop or now()
    query = """select cluster, greatest(started_at, $start), least(ended_at, $stop) from backfilled_periods
        where list_contains($clusters, cluster) and started_at <= $stop and coalesce(ended_at > $start, true)
        order by all"""
    spans: dict[str, list[Span]] = {}
    for name, first, last in selection.reader.query(
        query, {"clusters": selection.names, "start": start, "stop": stop}
    ).fetchall():
        spans.setdefault(name, []).append(Span(first, last, ""))
        if by_label and (first, last) == (start, stop):
            found.untold.setdefault(name, "backfilled, so most labels are unknown")
    found.warnings.extend(_in_words("backfilled, so images, volumes, reboots and most labels are unknown", spans))


def _doubt_images(selection: Selection, moment: datetime | None, found: Doubts) -> None:
    parameters = {"clusters": selection.names, "moment": moment or END_OF_TIME}
    counts = selection.reader.query(statement("unlisted_images"), parameters).fetchall()
    if bare := [f"{name} ({unlisted:,} of {nodes:,})" for name, nodes, unlisted, _ in counts if unlisted]:
        found.warnings.append(f"nodes that list no images, and may hold any: {', '.join(bare)}")
    if cut := [f"{name} ({capped:,} of {nodes:,})" for name, nodes, _, capped in counts if capped]:
        found.warnings.append(f"nodes whose list of images may be cut off at 50: {', '.join(cut)}")
    for name in (name for name, nodes, unlisted, _ in counts if unlisted == nodes):
        found.untold.setdefault(name, "no node lists its images")


def _doubt_pods(selection: Selection, moment: datetime | None, found: Doubts) -> None:
    """Pods that were never collected are no news."""
    query = """select cluster from ledger_landmarks() anti join pod_coverage_between($moment, $moment) using (cluster)
        where kind = 'Pod' and status <> 'failed' and taken_at <= utc($moment) and list_contains($clusters, cluster)
        group by cluster having arg_max(status, taken_at) = 'ok' order by cluster"""
    parameters = {"clusters": selection.names, "moment": moment or END_OF_TIME}
    if names := [name for (name,) in selection.reader.query(query, parameters).fetchall()]:
        found.warnings.append(f"pods are unknown, so the images of the last known ones count: {', '.join(names)}")


def _spans(
    selection: Selection, clusters: list[Cluster], kinds: Sequence[str], start: datetime | None, stop: datetime | None
) -> dict[str, list[Span]]:
    parameters = {
        "clusters": [cluster.name for cluster in clusters],
        "kinds": list(kinds),
        "is_primary": PRIMARY.name in kinds,
        "start": start or min(cluster.last_ok_at for cluster in clusters if cluster.last_ok_at),
        "stop": stop or selection.last_attempt_at,
    }
    spans: dict[str, list[Span]] = {}
    for name, *span in selection.reader.query(statement("unobserved"), parameters).fetchall():
        spans.setdefault(name, []).append(Span(*span))
    return spans


def _not_collected(
    selection: Selection,
    clusters: list[Cluster],
    kinds: Sequence[str],
    start: datetime | None,
    stop: datetime | None,
    gaps: dict[str, list[Span]],
) -> dict[str, tuple[list[Span], bool]]:
    """Where nodes were observed and these kinds were not, and whether that is all of the time in question."""
    clusters = [cluster for cluster in clusters if start or cluster.state != "retired"]
    spans = _spans(selection, clusters, kinds, start, stop) if clusters else {}
    missing = {}
    for cluster in clusters:
        if not (cluster.first_ok_at and cluster.last_ok_at):
            continue
        first = max(start or cluster.last_ok_at, cluster.first_ok_at)
        last = max(min(stop or cluster.last_ok_at, cluster.last_ok_at), first if start == stop else cluster.first_ok_at)
        own = [
            Span(max(span.start, first), min(span.stop, last), "")
            for span in spans.get(cluster.name, [])
            if span.start <= last and span.stop >= first and first <= last
            # The other kinds are listed a little after the nodes.
            if span.cause == "never" or not _is_within(span, gaps.get(cluster.name, []), cluster.first_ok_at)
            if not _is_outage(selection, cluster.name, span, gaps.get(cluster.name, []))
        ]
        if own:
            missing[cluster.name] = own, own[0][:2] == (first, last)
    return missing


def _is_within(span: Span, gaps: list[Span], record_starts_at: datetime) -> bool:
    if span.cause == "before the record" and span.stop - record_starts_at <= CLOCK_SLACK:
        return True
    return any(span.start >= gap.start - CLOCK_SLACK and span.stop <= gap.stop + CLOCK_SLACK for gap in gaps)


def _is_outage(selection: Selection, cluster: str, span: Span, gaps: list[Span]) -> bool:
    """When nodes cannot be listed, nothing else is tried. Their gap starts at that failure, and the others' before."""
    if span.cause != "a gap" or not any(abs(span.stop - gap.stop) <= CLOCK_SLACK for gap in gaps):
        return False
    query = "select 1 from observations where cluster = ? and taken_at > ? and taken_at < ? limit 1"
    return not selection.reader.query(query, [cluster, span.start + CLOCK_SLACK, span.stop - CLOCK_SLACK]).fetchall()


def _in_words(what: str, spans: dict[str, list[Span]]) -> Iterator[str]:
    """One line for the clusters that have the same times."""
    clusters: dict[str, list[str]] = {}
    for name, own in spans.items():
        times = [_when(span) for span in own[:_MOST_SPANS]]
        if rest := own[_MOST_SPANS:]:
            times.append(f"and {len(rest):,} more times up to {_second(rest[-1].stop)}")
        clusters.setdefault(", ".join(times), []).append(name)
    for when, names in clusters.items():
        yield f"{what} {when}: {', '.join(names)}"


def _when(span: Span) -> str:
    start, stop = _second(span.start), _second(span.stop)
    return (f"at {start}" if start == stop else f"from {start} to {stop}") + (f" ({span.cause})" if span.cause else "")


def _second(time: datetime) -> str:
    return rfc3339(time.replace(microsecond=0))
