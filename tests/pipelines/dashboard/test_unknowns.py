"""Pages claim nothing about what was not observed, and a changed tag is no change in the fleet."""

import pytest

from nodeledger.config import Cluster, Config
from tests.support.browser import get, served
from tests.support.nodes import load, node, put
from tests.support.views import ago


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("unknowns") / "warehouse"

    def tagged(**teams):
        return Config(clusters={name: Cluster(tags={"team": team}) for name, team in teams.items()})

    for cluster in ("kept", "moved"):
        for hours in (241, 240, 239, 3, 2, 1):
            put(warehouse, cluster, ago(hours), [node("a"), node("b")])
    put(warehouse, "old", ago(960), [node("a")])
    put(warehouse, "unseen", ago(1), status="failed", error_class="timeout", error="timed out")
    load(warehouse, tagged(kept="web", moved="data", old="lab"))
    load(warehouse, tagged(kept="web", moved="web", old="new"))
    for hours in (0.02, 0.01, 0):
        put(warehouse, "young", ago(hours), [node("a"), node("b")])
    load(warehouse)
    with served(warehouse) as url:

        def read(path, status=200):
            response = get(url + path)
            assert response.status == status, response.data
            return response.data.decode()

        yield read


def test_a_cluster_that_got_the_tag_this_week_is_no_growth(page):
    text = page("/?tag=team%3Dweb&panel=totals")
    assert ("no change in 7d" in text, "+2 in 7d" in text) == (True, False)


def test_a_tag_that_nobody_had_in_the_window_is_not_found(page):
    assert "No chosen cluster had team=new" in page("/capacity?tag=team%3Dnew&until=2d", 404)


def test_a_tag_that_is_new_this_month_has_no_month_before(page):
    assert "neither month has two" in page(f"/cost?tag=team%3Dnew&month={ago(0):%Y-%m}")


def test_a_week_that_was_not_observed_is_not_compared(page):
    assert "in 7d" not in page("/?cluster=old&panel=totals")


def test_the_nodes_at_a_time_say_when_it_was_not_observed(page):
    assert "had not been observed by" in page("/nodes?cluster=kept&at=30d", 400)
    assert "Not observed at" in page("/nodes?cluster=kept&at=50h")
    assert "0 nodes" not in page("/nodes?cluster=unseen")


def test_a_search_by_image_names_the_nodes_that_list_none(page):
    assert "nodes that list no images" in page("/nodes?cluster=kept&image=nginx")


def test_a_young_records_trend_does_not_start_from_zero(page):
    assert "Nodes over time, from 2 to 2" in page("/?cluster=young&panel=trend")


def test_a_node_in_no_snapshot_is_not_said_never_to_have_been(page):
    assert "without its Events" in page("/clusters/kept/nodes/brief", 404)
