"""Nodes with faults. Times are hours after START."""

from tests.support.nodes import hour, node, put
from tests.support.views import condition

LONG_AGO = -1000


def server(name, ready="True", since=LONG_AGO, *others, created=LONG_AGO, **fields):
    """`others` are further conditions."""
    return node(name, created=hour(created), conditions=[condition("Ready", ready, since), *others], **fields)


def with_outages(name, at, outages, **fields):
    """A node as it is at a time, given the (start, end) of each period in which it is not Ready."""
    edges = sorted(edge for outage in outages for edge in outage if edge <= at)
    return server(name, "False" if len(edges) % 2 else "True", max(edges, default=LONG_AGO), **fields)


def put_states(warehouse, cluster, times, *lives):
    """Each life maps a time to the node's document from then on, or to None once it has gone."""
    for at in times:
        states = (life[max(begun)] for life in lives if (begun := [since for since in life if since <= at]))
        put(warehouse, cluster, at, filter(None, states))
