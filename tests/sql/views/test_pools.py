"""pool_summary, declared_pools and pool_drift."""

from tests.support.nodes import hour, node, put
from tests.support.views import VIRTUAL, gke_pool, gpus, labels, retire, taints

GKE = "gke_shop_europe-west1_prod"
HOME = {"project": "shop", "region": "europe-west1"}
SETTINGS = {"pool_clusters": {"legacy": "renamed"}}


def member(name, pool, zone="z1", machine="e2", bought=None, more=None, **rest):
    return node(name, labels=labels(pool, bought, machine, zone) | (more or {}), **rest)


def record(w):
    web = [
        member("a", "web", bought="spot", created=hour(-5)),
        member("b", "web", bought="on-demand", machine="n2", ready="False", info={"kubeletVersion": "v1.34.0"}),
        member("c", "web", bought="spot"),
        member("d", "web", zone="z2"),
        member("v", "web", more=VIRTUAL, created=hour(-9), bought="spot"),
    ]
    put(w, "plain", 0, [*web, member("gone", "batch")])
    put(w, "plain", 1, web)
    put(w, "retired", 0, [member("a", "web")])
    retire(w, "retired", 1)

    wanted = {
        "machineType": "e2",
        "preemptible": True,
        "labels": {"team": "shop"},
        "taint": [{"key": "only", "value": "shop", "effect": "NO_SCHEDULE"}],
        "guestAccelerator": [{"type": "t4", "count": 2}],
    }
    right = {"bought": "spot", "more": {"team": "shop"}, "spec": taints("only=shop:NoSchedule", "extra:NoExecute")}
    nodes = [
        *(member(f"true-{zone}", "true", zone, **right, **gpus(2)) for zone in "xyz"),
        member("w1", "wrong", machine="n2", bought="on-demand", more={"team": "ads"}, **gpus(1)),
        member(
            "w2",
            "wrong",
            machine="n2",
            spec=taints("only=ads:NoSchedule"),
            info={"kubeletVersion": "v1.3.3"},
            **gpus(1),
        ),
        member("w3", "wrong", machine="c3", **right, **gpus(2)),
        node("quiet", labels=labels("quiet"), info={"kubeletVersion": ""}),
        *(member(f"u{i}", "uneven", zone) for i, zone in enumerate("xxy")),
        *(member(f"s{i}", "scaling", zone) for i, zone in enumerate("xyyy")),
        *(member(f"h{i}", "halved", "x") for i in range(2)),
    ]
    put(w, GKE, 0, nodes)
    for name in ("named", "renamed", "gke_other_us-east1_prod"):
        put(w, name, 0, [member("a", "one")])
    declared = [
        gke_pool("true", "prod", wanted, nodeCount=1, version="1.33", **HOME),
        gke_pool("wrong", "prod", wanted, version="1.33", **HOME),
        gke_pool("quiet", "prod", {"machineType": "e2", "preemptible": True}, version="1.33", **HOME),
        gke_pool("uneven", "prod", nodeCount=2, **HOME),
        gke_pool("scaling", "prod", nodeCount=9, autoscaling=[{"minNodeCount": 1, "maxNodeCount": 2}], **HOME),
        gke_pool("halved", "prod", nodeCount=2, instanceGroupUrls=["x", "y"], **HOME),
        gke_pool("missing", "prod", nodeCount=2, **HOME),
        gke_pool("off", "prod", nodeCount=0, **HOME),
        gke_pool("one", "named", nodeCount=1),
        gke_pool("one", "legacy", nodeCount=1),
        gke_pool("one", "nowhere", nodeCount=1),
    ]
    put(w, "management", 0, [])
    put(w, "management", 0, declared, kind="ContainerNodePool")

    requirements = [
        {"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["spot"]},
        {"key": "topology.kubernetes.io/zone", "operator": "NotIn", "values": ["z2"]},
        {"key": "unreported", "operator": "In", "values": ["x"]},
    ]
    karpenter = {"metadata": {"name": "web"}, "spec": {"template": {"spec": {"requirements": requirements}}}}
    put(w, "plain", 1, [{"apiVersion": "karpenter.sh/v1", "kind": "NodePool", **karpenter}], kind="NodePool")


def drift(ask, *pools):
    return ask(
        f"select field, declared, observed, nodes from pool_drift where pool in {list(pools)} order by pool, 1, 3"
    )


def test_a_pools_summary(ask):
    columns = """
        nodes, ready_nodes, virtual_nodes, instance_types, kubelet_versions, spot_share, unknown_capacity_share,
        cpu_capacity, cpu_reserved_share, memory_reserved_share, nodes_by_zone, largest_zone_share,
        oldest_node, is_stale
    """
    assert ask(f"select {columns} from pool_summary where pool = 'web'") == [
        (
            4,
            3,
            1,
            ["e2", "n2"],
            ["v1.33.3", "v1.34.0"],
            0.5,
            0.25,
            16,
            0.02,
            0.0625,
            {"z1": 3, "z2": 1},
            0.75,
            "a",
            True,
        )
    ]


def test_a_pool_scaled_to_zero_shows(ask):
    assert ask("select nodes, cpu_capacity, emptied_at from pool_summary where pool = 'batch'") == [(0, 0, 1)]


def test_declared_bounds_are_per_zone(ask):
    query = "select pool, nodes, declared_nodes, min_nodes, max_nodes from pool_summary"
    assert ask(f"{query} where pool in ('true', 'scaling', 'halved', 'missing') order by 1") == [
        ("halved", 2, 4, None, None),
        ("missing", 0, 6, None, None),
        ("scaling", 4, 18, 2, 4),
        ("true", 3, 3, None, None),
    ]


def test_a_pool_finds_its_cluster_by_name_by_context_name_or_by_the_config(ask):
    assert ask(
        "select distinct cluster, is_observed from declared_pools where declared_in = 'management' order by 1"
    ) == [
        (GKE, True),
        ("named", True),
        ("nowhere", False),
        ("renamed", True),
    ]
    assert drift(ask, "one") == [("cluster", "nowhere", "absent", 0)]


def test_only_what_is_declared_and_reported_is_compared(ask):
    assert drift(ask, "true", "quiet", "off") == []


def test_one_row_per_observed_value(ask):
    assert drift(ask, "wrong") == [
        ("accelerators", "2 x t4", "1", 2),
        ("labels", "team=shop", "absent", 1),
        ("labels", "team=shop", "team=ads", 1),
        ("machine_type", "e2", "c3", 1),
        ("machine_type", "e2", "n2", 2),
        ("spot", "true", "false", 1),
        ("taints", "only=shop:NoSchedule", "absent", 1),
        ("taints", "only=shop:NoSchedule", "only=ads:NoSchedule", 1),
        ("version", "1.33", "v1.3.3", 1),
    ]


def test_counts_are_compared_zone_by_zone(ask):
    assert drift(ask, "halved", "missing", "scaling", "uneven") == [
        ("node_count", "2", "0", 0),
        ("node_count", "2", "0", 0),
        ("node_count", "1..2", "3", 3),
        ("node_count", "2", "1", 1),
    ]


def test_karpenters_requirements(ask):
    assert drift(ask, "web") == [
        ("requirements", "topology.kubernetes.io/zone NotIn z2", "z2", 1),
        ("spot", "true", "false", 1),
    ]
