"""Each story of the demo's month, found through the shipped views."""

from collections import Counter
from datetime import timedelta

import pytest

from nodeledger.demo.documents import seed_of, uid
from nodeledger.demo.month import STEP, departures
from nodeledger.demo.run import MONTH
from nodeledger.demo.sites import SITES
from tests.support.demo import DEMO_UNTIL
from tests.support.nodes import rows

pytestmark = pytest.mark.slow


@pytest.fixture
def ask(demo_warehouse):
    return lambda sql: rows(demo_warehouse, sql)


def test_seven_clusters_are_recorded_for_thirty_days_and_verify(ask, cli, demo_warehouse):
    month = (7, DEMO_UNTIL - timedelta(days=30), DEMO_UNTIL)
    assert ask("select count(distinct cluster), min(taken_at), max(taken_at) from observations") == [month]
    assert ask("select distinct kind from node_pools order by 1") == [("ContainerNodePool",), ("NodePool",)]
    assert cli("verify", "--warehouse", demo_warehouse).exit_code == 0


def test_the_shop_grows_by_day_and_shrinks_by_night(ask):
    sizes = (
        "select ts, sum(nodes) as nodes from fleet_hourly where cluster = 'shop-eu' and ts = observed_at group by ts"
    )
    [(night, noon)] = ask(f"select max(nodes) filter (hour(ts) = 0), min(nodes) filter (hour(ts) = 12) from ({sizes})")
    assert night < noon


def test_the_upgrade_stalls_in_one_pool_behind_a_cordoned_node(ask):
    assert ask("select pool, on_target, nodes from upgrade_progress where on_target < nodes") == [("ledger-db", 1, 6)]
    assert ask("select pool from attention where finding = 'cordoned'") == [("ledger-db",)]


def test_a_whole_zone_goes_down_and_comes_back(ask):
    during = "nodes_at('2026-09-14 16:00') where cluster = 'search-eu'"
    zones = ask(f"select distinct zone, ready from {during} order by 1")
    assert zones == [("westeurope-1", True), ("westeurope-2", False), ("westeurope-3", True)]
    assert ask("select bool_and(ready) from nodes_at('2026-09-15 04:00') where cluster = 'search-eu'") == [(True,)]


def test_spot_machines_are_taken_back_in_one_wave(ask):
    wave = "select pool, sum(interrupted), max(day) - min(day) <= 1 from churn_daily where interrupted > 0 group by 1"
    assert ask(wave) == [("web", 36, True)]


def test_nine_in_ten_departures_get_their_true_cause_and_none_a_false_one(ask):
    gone = [each for site in SITES for step in range(-MONTH // STEP, 0) for each in departures(site, DEMO_UNTIL, step)]
    truth = {uid(seed_of(each.machine)): each for each in gone}
    found = dict(ask("select node_uid, cause from node_departures"))
    assert found.keys() == truth.keys()
    missed = Counter(
        (each.machine.pool.platform, each.cause, found[key]) for key, each in truth.items() if found[key] != each.cause
    )
    assert missed.total() <= len(truth) / 10
    # These platforms report no cause. Of a machine that GKE took back, it is true that the instance was gone.
    assert missed.keys() == {
        ("gke", "interrupted", "instance_gone"),
        ("gke", "resized", "unknown"),
        ("eks", "upgraded", "unknown"),
        ("fargate", "pod_ended", "unknown"),
        ("kubeadm", "reinstalled", "unknown"),
    }


def test_some_spot_machines_are_known_only_from_events(ask):
    unseen = "select cluster, count(*), max(lifetime_hours) < 1 from node_departures where is_from_events"
    assert ask(f"{unseen} and cause = 'interrupted' group by 1") == [("shop-eu", 6, True)]


def test_one_node_flaps_sometimes_between_snapshots(ask):
    assert ask("select node_name from attention where finding = 'flapping'") == [("rack2-worker-02",)]
    assert ask("from condition_episodes where node_name = 'rack2-worker-02' and type = 'Ready' and not was_seen")


def test_the_old_kernel_is_nearly_gone(ask):
    left = "select cluster, nodes from software_exposure where version = '5.15.0-91-generic' order by 1"
    assert ask(left) == [("datacenter", 3), ("edge-stores", 0)]


def test_a_gpu_node_has_lost_its_driver(ask):
    assert ask("select cluster, physical, allocatable from gpu_inventory where status <> 'ok'") == [
        ("ml-training", 4, 0)
    ]


def test_a_cluster_is_unreachable_for_a_day_and_loses_no_node(ask):
    gaps = "select cluster, state, hours from coverage where is_gap and not ongoing"
    assert ask(gaps) == [("edge-stores", "failing", 24)]
    assert ask("from churn_daily where cluster = 'edge-stores'") == []
