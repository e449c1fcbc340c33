"""A time that was pruned from a table is unknown to the reports that read it, and to no other."""

import pytest

from nodeledger.maintain.prune import prune
from nodeledger.maintain.retire import retire
from tests.support.nodes import hour, load, node, put
from tests.support.views import stamp

pytestmark = pytest.mark.slow

SETTINGS = {"stale_after": "3650d"}


def record(w):
    for at in range(0, 60, 10):
        put(w, "c", at, [node("a", ready=str(at != 20), images=[{"names": ["app:1"], "sizeBytes": 1}])])
    load(w)
    prune(w, hour(5))
    prune(w, hour(40), ["conditions", "images", "pods"])


@pytest.fixture
def report(cli, recorded):
    def run(command, start, stop):
        times = ["--from", stamp(start), "--to", stamp(stop)]
        result = cli("report", *command.split(), *times, "--fail-if-rows", "--warehouse", recorded)
        return result.exit_code, [line for line in result.stderr.splitlines() if "pruned" in line]

    return run


def test_a_range_that_was_pruned_is_no_all_clear(report):
    warning = f"warning: conditions was pruned before {stamp(40)}."
    error = "error: the report incidents has no rows, but there is not enough data for c (pruned)."
    assert report("incidents", 10, 35) == (3, [warning, error])
    assert report("incidents", 10, 50) == (0, [warning])
    assert report("incidents", 40, 50) == (0, [])


@pytest.mark.parametrize("command", ["churn", "exposure --component kubelet --affected <1.0"])
def test_a_report_that_reads_none_of_those_tables_is_not_in_doubt(report, command):
    assert report(command, 25, 35) == (0, [])


def test_a_table_counts_where_an_option_asks_for_it(report):
    status, said = report("exposure --component image --match app --affected <1.0", 10, 45)
    assert (status, said) == (0, [f"warning: images, pods were pruned before {stamp(40)}."])
    assert report("cost", 10, 45)[1] == []
    assert report("cost --by namespace", 10, 45)[1] == [f"warning: pods was pruned before {stamp(40)}."]


def test_each_prune_is_named_with_its_own_time(report):
    assert report("noise", 0, 50)[1] == [
        f"warning: the history was pruned before {stamp(5)}.",
        f"warning: conditions, images were pruned before {stamp(40)}.",
    ]


def test_attention_warns_while_the_day_that_shows_flapping_is_pruned(cli, warehouse):
    for at, ready in enumerate(["True", "False", "True", "False", "True", "False", "True"]):
        put(warehouse, "c", at, [node("a", ready=ready)])
    load(warehouse)
    assert "flapping" in cli("report", "attention").stdout
    prune(warehouse, hour(5), ["conditions"])
    warning = f"conditions was pruned before {stamp(5)}."
    assert warning in cli("report", "attention").stderr
    put(warehouse, "c", 29, [node("a")])
    load(warehouse)
    assert warning not in cli("report", "attention").stderr


def test_attention_reads_the_last_day_of_each_cluster_that_has_nodes(cli, warehouse):
    for at, ready in enumerate(["True", "False", "True", "False", "True", "False", "True"]):
        put(warehouse, "behind", at, [node("a", ready=ready)])
    put(warehouse, "ahead", 48, [node("b")])
    load(warehouse)
    assert "flapping" in cli("report", "attention").stdout
    prune(warehouse, hour(5), ["conditions"])
    warning = f"conditions was pruned before {stamp(5)}."
    assert warning in cli("report", "attention").stderr
    assert warning not in cli("report", "attention", "--cluster", "ahead").stderr
    retire(warehouse, "behind", hour(7))
    assert warning not in cli("report", "attention").stderr
