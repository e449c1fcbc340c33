"""`backfill` from a real Prometheus whose label values are in lower case, as Azure's can be."""

from datetime import timedelta

import pytest

import nodeledger
from nodeledger.config import Config
from tests.support.nodes import START, hour, load, node, put, rows
from tests.support.prometheus import node_history, prometheus_of, series
from tests.support.views import answers, stamp

pytestmark = pytest.mark.slow

BEFORE = START - timedelta(days=1)
TAINT = {"key": "Dedicated", "value": "GPU", "effect": "NoExecute"}
CONDITIONS = {"Ready": "True", "VMEventScheduled": "False", "FabricDown": "False"}
INFO = {"osImage": "Ubuntu 22.04.4 LTS", "systemUUID": "AB-12"}
OWN = [
    'kube_node_info{node="own",os_image="Ubuntu 22.04.4 LTS",system_uuid="AB-12",kubelet_version="v1.33.3"} 1',
    'kube_node_labels{node="own",label_agentpool="Web",label_example_com_joinToken="hunter2"} 1',
    'kube_node_spec_taint{node="own",key="Dedicated",value="GPU",effect="NoExecute"} 1',
    *(
        f'kube_node_status_condition{{node="own",condition="{c}",status="{s.lower()}"}} 1'
        for c, s in CONDITIONS.items()
    ),
]


def usual():
    labels = {"eks_amazonaws_com_capacityType": "ON_DEMAND", "nvidia_com_gpu_count": "7"}
    labels |= {"nvidia_com_gpu_product": "a100-80gb-MIG-1g.10gb"}
    return [
        *series("a", BEFORE, taints=["CriticalAddonsOnly"], labels=labels),
        'kube_node_status_addresses{node="a",type="InternalIP",address="10.0.0.1"} 1',
        'kube_node_status_capacity{node="a",resource="hugepages_2Mi"} 0',
    ]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """Each set of series is there as the exporter gave it, in lower case, and in lower case at every other hour."""

    def scrape(at):
        for name, lines in (("usual", usual()), ("own", OWN)):
            for case, is_lower in (("kept", False), ("lower", True), ("mixed", at % 2 == 0)):
                yield from (
                    (line.lower() if is_lower else line).replace("{", f'{{set="{name}-{case}",') for line in lines
                )
        for name in ("a", "b"):
            lines = series(name, BEFORE, labels={"team": "Web" if at < 2 else "web"}, set="unseen")
            yield from (line for line in lines if not (name == "b" and at == 1 and '"Ready"' in line))

    with prometheus_of([(hour(at), list(scrape(at))) for at in range(3)], tmp_path_factory.mktemp("prometheus")) as url:
        yield url


def backfill(url, name, warehouse, **options):
    return nodeledger.backfill(url, "prod", warehouse, start=hour(0), stop=hour(2), selector=f'set="{name}"', **options)


def real(warehouse):
    conditions = [{"type": kind, "status": status} for kind, status in CONDITIONS.items()]
    own = {"labels": {"agentpool": "Web"}, "spec": {"taints": [TAINT]}, "info": INFO, "conditions": conditions}
    put(warehouse, "prod", 2.5, [node("own", created=BEFORE, **own)])
    load(warehouse)


@pytest.mark.parametrize("case", ["lower", "mixed"])
def test_what_kubernetes_and_the_rules_spell_is_stored_as_they_do(url, warehouse, case):
    backfill(url, f"usual-{case}", warehouse)
    facts = "select ready, internal_ip, capacity_type, gpu_count, capacity['hugepages-2Mi'] from nodes_history"
    assert rows(warehouse, facts) == [(True, "10.0.0.1", "on-demand", 1, "0")]
    backfill(url, "usual-kept", "kept")
    assert node_history(warehouse) == node_history("kept")


def test_other_values_are_spelled_as_the_real_nodes_do(url, warehouse):
    real(warehouse)
    backfill(url, "own-lower", warehouse, config=Config(duckdb="none", redact_labels=["example.com/joinToken"]))
    assert rows(warehouse, "select distinct node_uid, pool, os_image from nodes_history") == [
        ("uid-own", "Web", INFO["osImage"])
    ]
    assert rows(warehouse, "select event from node_events") == [("first_seen",)]
    assert rows(warehouse, "select value from labels_history where key like 'example%'") == [("<redacted>",)]


def test_a_later_real_snapshot_is_the_same_node_and_its_capitals_are_no_change(url, warehouse):
    backfill(url, "own-lower", warehouse)
    real(warehouse)
    assert answers(warehouse, "select node_uid, first_seen_at from node_lifetimes") == [("uid-own", 0)]
    assert rows(warehouse, "from node_events where event in ('os_changed', 'label_changed', 'ready_changed')") == []


def test_a_step_without_a_nodes_readiness_is_not_observed(url, cli, warehouse):
    arguments = ("backfill", url, "--cluster", "prod", "--selector", 'set="unseen"', "--from")
    result = cli(*arguments, stamp(1), "--to", stamp(1))
    assert (result.exit_code, "the node b has no Ready condition" in result.stderr) == (1, True)
    result = cli(*arguments, stamp(0), "--to", stamp(2))
    assert (result.exit_code, "b has no Ready" in result.stderr, "no scrape" in result.stderr) == (0, True, False)
    assert answers(warehouse, "select started_at, ended_at from coverage where is_gap and not ongoing") == [(0, 2)]
    versions = "select valid_from, ready, labels['team'] from nodes_history where node_name = 'b' order by 1"
    assert answers(warehouse, versions) == [(0, True, "Web"), (2, True, "web")]
