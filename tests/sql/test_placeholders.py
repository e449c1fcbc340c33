"""A placeholder such as v0.0.0 is an unknown version, also in rows that were stored with the minor version 0."""

import re

import pytest

import nodeledger
from nodeledger.config import Config
from nodeledger.flatten import derive
from tests.support.browser import get_csv, served
from tests.support.nodes import load, node, put, rows
from tests.support.views import ago, gke_pool

pytestmark = pytest.mark.filterwarnings("ignore::nodeledger.errors.IncompleteAnswerWarning")
ZERO = "v0.0.0-master+0123456789abcdef"
POOL = "cloud.google.com/gke-nodepool"
NEW = "v1.99.2-eks-abc1234"


def write(warehouse):
    odd = {"kubeletVersion": ZERO, "containerRuntimeVersion": "containerd://0.0.0+unknown", "kernelVersion": "0.0.0"}
    fixed = {"kubeletVersion": NEW, "containerRuntimeVersion": "containerd://2.1.5", "kernelVersion": "6.12.40"}
    nodes = [
        node("odd", labels={POOL: "odd"}, info=odd, images=[{"names": ["app:v0.0.0-abc"]}]),
        node("fixed", labels={POOL: "fixed"}, info=fixed, images=[{"names": ["app:0.0.3"]}]),
    ]
    for hours in (240, 1, 0):
        put(warehouse, "c", ago(hours), nodes, server_version=NEW)
        put(warehouse, "odd-server", ago(hours), nodes[1:], server_version=ZERO)
    put(
        warehouse,
        "c",
        ago(0),
        [gke_pool(name, "c", version="1.98") for name in ("odd", "fixed")],
        kind="ContainerNodePool",
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(derive, "_MINOR", re.compile(r"v?\d+\.(\d+)"))  # As in release 0.2.0.
        load(warehouse, Config(duckdb="none"))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("placeholders") / "warehouse"
    write(warehouse)
    return warehouse


@pytest.mark.parametrize(
    "options",
    [
        {"component": "kubelet", "affected": ">=1.99.0,<1.99.2"},
        {"component": "kubelet", "affected": ">=0.0.0,<1.99.2", "match": "eks"},
        {"component": "runtime", "affected": "<2.1.5"},
        {"component": "kernel", "affected": ">=6.12,<6.12.40"},
        {"component": "image", "affected": ">=0.0.1,<0.0.3", "match": "app"},
    ],
)
def test_it_is_exposed_and_not_certain(stored, options):
    found = nodeledger.report("exposure", stored, **options)
    assert found.select("node_name, is_certain").fetchall() == [("odd", False)]


def test_a_search_of_software_keeps_it(stored):
    found = nodeledger.report("software", stored, component="kubelet", match="v1.98")
    assert found.select("version").fetchall() == [(ZERO,)]


def test_upgrades_cannot_tell(stored):
    found = nodeledger.report("upgrades", stored).order("cluster, pool")
    assert found.select("pool, oldest_kubelet, on_target, skew_status, nullif(is_end_of_life, false)").fetchall() == [
        ("fixed", NEW, 1, "ok", None),
        ("odd", None, None, "unknown", None),
        ("fixed", NEW, 1, "unknown", None),
    ]


@pytest.mark.parametrize(
    ("name", "cluster"), [("end_of_life", "c"), ("skew", "c"), ("stalled_upgrade", "c"), ("skew", "odd-server")]
)
def test_a_check_finds_nothing_and_is_no_all_clear(cli, stored, name, cluster):
    result = cli("check", name, "--cluster", cluster, "--dry-run", "--warehouse", stored)
    assert (result.exit_code, "0 open" in result.stderr, "version is unknown" in result.stderr) == (3, True, True)


def test_it_is_no_drift_from_the_declared_version(stored):
    assert rows(stored, "select pool, observed from pool_drift where field = 'version'") == [("fixed", NEW)]


def test_the_trend_and_the_dashboard_call_it_unknown(stored):
    trend = nodeledger.report("fleet", stored, by="kubelet_minor", cluster="c")
    assert set(trend.select("kubelet_minor").fetchall()) == {("1.99",), ("unknown",)}
    with served(stored) as url:
        assert [row["node_name"] for row in get_csv(f"{url}/nodes?minor=unknown&csv=nodes")] == ["odd"]


def test_rederive_corrects_the_stored_column(cli, warehouse):
    write(warehouse)
    query = "select kubelet_minor from nodes_history where node_name = 'odd'"
    assert rows(warehouse, query) == [(0,)]
    assert cli("rederive").exit_code == 0
    assert rows(warehouse, query) == [(None,)]
