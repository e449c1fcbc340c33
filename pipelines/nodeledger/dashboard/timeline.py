"""The Timeline page: a lane for each node, its events, and the node as it was."""

from dataclasses import replace
from datetime import timedelta

import streamlit as st

from nodeledger.analytics.documents import as_yaml, documents_at
from nodeledger.dashboard import charts, colours, markup
from nodeledger.dashboard.markup import linked
from nodeledger.dashboard.panel import panel, table_panel
from nodeledger.dashboard.scope import Scope, node_link
from nodeledger.dashboard.source import Row
from nodeledger.errors import NodeledgerError
from nodeledger.times import parse_time, rfc3339

_CHANGE = {"event": "Event", "field": "Change"}
_FACTS = ("pool", "instance_type", "capacity_type", "zone", "internal_ip", "instance_id")


def show(scope: Scope) -> None:
    with st.container(horizontal=True):
        cluster = st.selectbox("Cluster", scope.clusters, key="show", bind="query-params", on_change=_close, width=420)
        search = st.text_input(
            "Find a node in any of the clusters",
            placeholder="name, IP address or instance id",
            key="find",
            bind="query-params",
            on_change=_close,
        ).strip()
    node = st.query_params.get("node", "")
    listed = scope if search else replace(scope, clusters=[cluster])
    if search:  # Even with a node open: a slow browser may send its old address along with a new search.
        found = {(row["cluster"], row["node_uid"]) for row in listed.rows("lanes", search=search, node=node)}
        if len(found) == 1:
            cluster, node = found.pop()
    if node:
        _node(replace(scope, clusters=[cluster]), node)
    with panel(listed, "lanes", "Nodes", search=search, node=node) as rows:
        if rows:
            _lanes(replace(scope, clusters=sorted({row["cluster"] for row in rows})), rows, search)
        else:
            st.text("No such node was there in the window. Try a longer one.")
    if not node:
        table_panel(
            listed,
            "events",
            "Events",
            {"observed_at": "Seen (UTC)", "cluster": "Cluster", "node_name": "Node", "pool": "Pool", **_CHANGE},
            {"node_name": linked("node_name", _at_event), "field": _change},
            empty="Nothing changed in the window.",
            height=420,
            values={"search": search},
            newest_first=True,
        )


def _close() -> None:
    st.query_params.pop("node", None)
    st.session_state["at"] = ""


def _at_event(event: Row) -> str:
    """A node that is gone opens as it was last seen."""
    is_gone = event["event"] in ("removed", "record_ended")
    return node_link(event) if is_gone else node_link(event, at=rfc3339(event["observed_at"]))


def _change(event: Row) -> str:
    old, new = event["old_value"], event["new_value"]
    if event["event"] in ("tainted", "untainted") or not event["field"]:
        return markup.text(new or old)
    sides = ("<i>absent</i>" if value is None else markup.text(value) for value in (old, new))
    return f"{markup.text(event['field'])}: {' → '.join(sides)}"


def _lane(row: Row, with_cluster: bool) -> str:
    names = [row["cluster"]] * with_cluster + [row["pool"]] * (row["pool"] != "unknown")
    return " / ".join([*names, row["node_name"]])


def _lanes(scope: Scope, rows: list[Row], search: str) -> None:
    """Lanes are links. A selection's callback can run in the poll for new loads, and the click is then lost."""
    kept = {"find": search} if search else {}
    rows = [
        row | {"lane": _lane(row, len(scope.clusters) > 1), "link": node_link(row, **kept)}
        for row in charts.widened(scope, rows)
    ]
    lanes = list(dict.fromkeys(row["lane"] for row in rows))
    facts = [f"{name}:N" for name in ("node_name", "state", "pool", "zone", "kubelet_version", "kernel_version")]
    base = charts.chart(rows, "started_at", "ended_at").encode(
        charts.time_axis(scope, "drawn_from"), charts.names_axis("lane", lanes, 64), href="link:N"
    )
    bars = base.mark_bar(height=11, clip=True).encode(
        charts.colour("state", colours.by_meaning(["Ready", "cordoned", "not Ready"])),
        x2="ended_at:T",
        tooltip=[*facts, charts.when("started_at", "from"), charts.when("ended_at", "to")],
    )
    reboots = base.transform_filter("datum.is_reboot").mark_point(
        shape="diamond", size=70, filled=True, opacity=1, color="white", stroke="#333", strokeWidth=1
    )
    reboots = reboots.encode(tooltip=[charts.when("started_at", "reboot seen"), "kernel_version:N"])
    shown, total = len({(row["cluster"], row["node_uid"]) for row in rows}), rows[0]["nodes_in_window"]
    more = f"{shown} of {total:,} nodes: search, or shorten the window. " if shown < total else ""
    st.html(markup.note(f"{more}Click a lane to open its node. A diamond is a reboot."))
    charts.draw(charts.over_time(scope, bars, reboots, clickable=True), 17 * len(lanes) + 110)


def _node(scope: Scope, uid: str) -> None:
    if not (versions := scope.rows("node", node=uid)):
        st.text("This cluster has never had that node.")
        return
    node, key = versions[0], {"cluster": scope.clusters[0], "node_uid": uid}
    facts = " · ".join(filter(None, [*scope.clusters, *(node[name] for name in _FACTS)]))
    st.html(f'<div class="nl-node"><b>{markup.text(node["node_name"])}</b>{markup.note(facts)}</div>')
    left, right = st.columns(2)
    with left:
        table_panel(
            scope,
            "node_events",
            "Its life",
            {"observed_at": "Seen (UTC)", **_CHANGE},
            {"observed_at": linked("observed_at", lambda row: _at_event(row | key)), "field": _change},
            empty="Nothing is on record.",
            height=340,
            values={"node": uid},
        )
    with right, st.container(border=True, key="panel-yaml"):
        last = node["valid_to"] - timedelta(microseconds=1) if node["valid_to"] else scope.stop
        last = max(node["valid_from"], min(last, scope.stop))
        typed = st.text_input("The node at (UTC)", placeholder=markup.time(last), key="at", bind="query-params")
        try:
            at = parse_time(typed) if typed.strip() else last
            documents = documents_at(scope.reader, "Node", scope.clusters[0], at, node["node_name"])
        except NodeledgerError as error:
            st.text(str(error))
            return
        if same := [each for each in documents if (each["metadata"].get("uid") or node["node_name"]) == uid]:
            st.code(as_yaml(same[0]), language="yaml", height=320)
        else:
            st.text(f"The node was not there at {markup.time(at)}.")
