"""What an answer cannot tell, because a cluster or a kind was not observed, or rows were pruned or lost."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from nodeledger.analytics.advisories import COMPONENTS, advisory_doubts
from nodeledger.analytics.connection import Reader
from nodeledger.analytics.selection import END_OF_TIME, Cluster, Selection
from nodeledger.kinds import KINDS, PRIMARY
from nodeledger.package_data import statement
from nodeledger.times import CLOCK_SLACK, now, rfc3339
from nodeledger.warehouse import catalog
from nodeledger.warehouse.facts import END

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


class _Stretch(NamedTuple):
    """A row of commands/coverage.sql."""

    kind: str
    state: str
    start: datetime
    stop: datetime | None
    is_closed: bool
    is_last: bool


def names_behind(reader: Reader, sql: str) -> list[str]:
    """What a query needs of the catalog, less what only says whether a time was observed."""
    return catalog.needed_by(sql, reader.registry, apart_from=["coverage_steps", "coverage_steps_within"])


def histories_in(reader: Reader, sql: str) -> set[str]:
    """The tables whose past a query reads, which is what a prune takes."""
    relations, names = catalog.relations(reader.registry), names_behind(reader, sql)
    return {relations[name][0].name for name in names if name in relations and relations[name][1]}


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
    components: Sequence[str] = COMPONENTS,
) -> Doubts:
    """For a range, or with no times for the latest known state.

    The answer reads the past of `tables`. The clusters that are `exempt` need no other kind. Advisories are
    needed for the `components`.
    """
    found = Doubts(list(selection.caveats(start, stop, tables)), {}, {})
    states = {"stale": "stale", "never_seen": "never observed"}
    found.untold.update({c.name: states[c.state] for c in selection.clusters if c.state in states})
    if not start and {cluster.state for cluster in selection.clusters} == {"retired"}:
        found.warnings.append(f"retired, so the latest state is empty: {', '.join(selection.names)}")
    seen = [cluster for cluster in selection.clusters if cluster.last_ok_at]
    gaps = found.gaps
    beside_images = {KINDS[kind].table for kinds in needs if "images" in kinds for kind in kinds if kind in KINDS}
    others = [kind for kinds in needs if not {"images", "advisories"} & {*kinds} for kind in kinds]
    stretches = _stretches(selection, seen, others, start, stop) if seen and (start or others) else {}
    _doubt_lost(selection, start, tables, found)
    if start and stop and seen:
        gaps |= {c.name: own for c in seen if (own := _gaps(c, stretches.get(c.name, []), start, stop))}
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
        if "advisories" in kinds:
            warnings, untold = advisory_doubts(selection.reader, selection.names, start, stop, components)
            found.warnings.extend(warnings)
            found.untold.update(untold | found.untold)
            continue
        if "images" in kinds:
            _doubt_images(selection, stop, found)
            if "pods" in beside_images:
                _doubt_pods(selection, stop, found)
            continue
        what = f"{' or '.join(kinds)} not collected"
        missing = {}
        for cluster in (c for c in seen if c.name not in exempt and (start or c.state != "retired")):
            of_kinds = [stretch for stretch in stretches.get(cluster.name, []) if stretch.kind in kinds]
            spans, is_whole = _not_collected(cluster, of_kinds, start, stop, gaps.get(cluster.name, []))
            if spans:
                missing[cluster.name] = spans
            if is_whole:
                found.untold.setdefault(cluster.name, what)
        found.warnings.extend(_in_words(what, missing))
    return found


def _doubt_lost(selection: Selection, start: datetime | None, tables: Collection[str], found: Doubts) -> None:
    """Any one of the lost rows may have been the answer, so a part of the range is enough for doubt."""
    if not selection.reader.manifest.losses:
        return
    query = """select table_name, list(cluster order by cluster), nullif(max(known_from), 'infinity')
        from missing_rows()
        where cause = 'lost' and list_contains($clusters::varchar[], cluster) and list_contains($tables, table_name)
            and known_from > utc($start) group by all order by all"""
    asked = {"clusters": selection.names, "tables": [PRIMARY.table, *tables], "start": start or END_OF_TIME}
    for table, names, until in selection.reader.query(query, asked).fetchall():
        when = f"before {_second(until)}" if until else "until the next snapshot"
        found.warnings.append(f"rows of {table} were lost, so it is unknown {when}: {', '.join(names)}")
        found.untold.update({name: "rows were lost" for name in names if name not in found.untold})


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
    counts = selection.reader.query(statement("commands/unlisted_images"), parameters).fetchall()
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


def _stretches(
    selection: Selection, clusters: list[Cluster], kinds: Sequence[str], start: datetime | None, stop: datetime | None
) -> dict[str, list[_Stretch]]:
    parameters = {
        "clusters": [cluster.name for cluster in clusters],
        "kinds": [PRIMARY.name, *kinds],
        "start": start or min(cluster.last_ok_at for cluster in clusters if cluster.last_ok_at),
        "stop": stop or selection.last_attempt_at,
    }
    found: dict[str, list[_Stretch]] = {}
    for name, *row in selection.reader.query(statement("commands/coverage"), parameters).fetchall():
        found.setdefault(name, []).append(_Stretch(*row))
    return found


def _gaps(cluster: Cluster, stretches: list[_Stretch], start: datetime, stop: datetime) -> list[Span]:
    """The parts of a range in which a cluster's nodes were not observed."""
    known, retired, record_ends = [], [], END
    for each in (stretch for stretch in stretches if stretch.kind == PRIMARY.name):
        end = each.stop or END
        if each.state == "retired":
            if each.start <= stop and end > start:
                retired.append(Span(max(each.start, start), min(end, stop), "retired"))
        elif each.stop is None and cluster.last_ok_at and cluster.stale_at and stop > cluster.stale_at:
            end = max(cluster.last_ok_at, each.start)  # It will be stale by then, unless it is observed again.
        known.append((each.start, end + timedelta.resolution * (each.is_closed and start == stop)))
        record_ends = end if each.is_last else record_ends

    def cause(low: datetime) -> str:
        if cluster.first_ok_at and low < cluster.first_ok_at:
            return "before the record"
        return "after the record" if low >= record_ends else "a gap"

    return sorted([*retired, *(Span(low, high, cause(low)) for low, high in left_of(start, stop, known))])


def _not_collected(
    cluster: Cluster, stretches: list[_Stretch], start: datetime | None, stop: datetime | None, gaps: list[Span]
) -> tuple[list[Span], bool]:
    """Where nodes were observed and some kinds were not, and whether that is all of the time in question."""
    if not (cluster.first_ok_at and cluster.last_ok_at and cluster.stale_at):
        return [], False
    first = max(start or cluster.last_ok_at, cluster.first_ok_at)
    last = max(min(stop or cluster.last_ok_at, cluster.last_ok_at), first if start == stop else cluster.first_ok_at)
    known = []
    for each in stretches:
        # A list of Events tells only of the past, and the next is not overdue until the nodes would be.
        grace = cluster.stale_at - cluster.last_ok_at if each.is_closed and each.is_last else timedelta()
        is_in_time = each.start - max(first, cluster.first_ok_at) <= CLOCK_SLACK  # Other kinds follow the nodes.
        end = each.stop or END
        known.append((min(first, each.start) if is_in_time else each.start, END if end + grace > last else end))
    if left_of(first, last, known) == [(first, last)]:
        return [Span(first, last, "")], True
    # When nodes cannot be listed, nothing else is tried.
    outages = [(gap.start, gap.stop + CLOCK_SLACK) for gap in gaps]
    return [Span(low, high, "") for low, high in left_of(first, last, known + outages)], False


def left_of(
    start: datetime, stop: datetime, periods: list[tuple[datetime, datetime]]
) -> list[tuple[datetime, datetime]]:
    """The parts of a range, or the instant, that are in none of some half-open periods."""
    if start == stop:
        return [] if any(low <= start < high for low, high in periods) else [(start, stop)]
    left = []
    for low, high in [*sorted(periods), (stop, stop)]:
        if start < min(low, stop):
            left.append((start, min(low, stop)))
        start = max(start, high)
    return left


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
