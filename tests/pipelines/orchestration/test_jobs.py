"""The two jobs, run in this process against simulated clusters."""

import json
from datetime import timedelta
from pathlib import Path

import dagster as dg
import pytest

from nodeledger import registry
from nodeledger.checks.declared import built_in
from nodeledger.demo.server import SimulatedCluster, SimulatedFleet
from nodeledger.maintain.verify import CHECKS
from nodeledger.orchestration import NodeledgerResource, build_definitions
from nodeledger.times import now
from nodeledger.warehouse.facts import facts
from nodeledger.warehouse.location import Warehouse
from tests.support.advisories import affected, osv
from tests.support.nodes import START, load, node, put, rows
from tests.support.postgres import ask
from tests.support.services import free_port
from tests.support.webhook import webhook

pytestmark = pytest.mark.slow

ARN = "arn:aws:eks:eu-west-1:111122223333:cluster/prod"


@pytest.fixture
def clusters(monkeypatch):
    served = {ARN: SimulatedCluster([node("a"), node("b")]), "edge": SimulatedCluster([node("c")])}
    Path("nodeledger.toml").write_text('contexts = ["*"]\nbatch_size = 1\nduckdb = "none"')
    with SimulatedFleet(served) as fleet:
        monkeypatch.setenv("KUBECONFIG", str(fleet.write_kubeconfig("kubeconfig")))
        yield served


def run(name, definitions=None):
    return (definitions or build_definitions()).resolve_job_def(name).execute_in_process(raise_on_error=False)


def made(result):
    """The metadata of each asset that the run materialized."""
    found = (event.materialization for event in result.get_asset_materialization_events())
    return {each.asset_key.path[-1]: {key: value.value for key, value in each.metadata.items()} for each in found}


def checks(result):
    return {each.check_name: each for each in result.get_asset_check_evaluations()}


def failure(result):
    (event,) = result.get_step_failure_events()
    return event.step_failure_data.error.message


def test_a_run_fans_out_over_the_clusters_found_when_it_starts_and_loads_every_table(clusters, warehouse):
    Path("nodeledger.toml").write_text(f'contexts = ["{ARN}"]')
    definitions = build_definitions()
    Path("nodeledger.toml").write_text('contexts = ["*"]\nbatch_size = 1')
    result = run("snapshot_fleet", definitions)
    assert result.success
    for step in ("snapshot_clusters[", "prepare_group["):
        assert sum(step in event.step_key for event in result.get_step_success_events()) == 2
    assert rows(warehouse, "select cluster, count(*) from nodes group by 1 order by 1") == [(ARN, 2), ("edge", 1)]
    assets = made(result)
    assert set(assets) == {"inbox", *registry.built_in().public, *facts()}
    assert [assets["inbox"][name] for name in ("clusters", "nodes", "prepared_groups")] == [2, 3, 2]
    assert (assets["nodes"]["dagster/row_count"], assets["resources"]["dagster/row_count"]) == (3, 9)
    assert all(column.description for name in facts() for column in assets[name]["dagster/column_schema"].columns)
    assert {name: each.passed for name, each in checks(result).items()} == {
        "every_cluster_listed": True,
        "nothing_set_aside": True,
        **dict.fromkeys(built_in(), True),
        "too_old": now() - START < timedelta(days=90),
        "end_of_life": False,
    }


def test_a_dead_cluster_blocks_no_load_and_is_named_in_the_run(clusters, warehouse):
    clusters["edge"].fails_with = 403
    result = run("snapshot_fleet")
    check = checks(result)["every_cluster_listed"]
    assert (result.success, check.passed, check.metadata["failed"].value) == (True, False, ["edge"])
    assert "edge: forbidden" in check.description
    assert rows(warehouse, "select cluster, state from clusters order by 1") == [(ARN, "ok"), ("edge", "never_seen")]


def test_with_every_cluster_dead_the_run_fails_and_only_the_ledger_is_fresh(clusters, warehouse):
    for cluster in clusters.values():
        cluster.fails_with = 403
    result = run("snapshot_fleet")
    assert "No cluster gave a snapshot" in failure(result)
    assert set(made(result)) == {"inbox", "snapshots"}
    assert rows(warehouse, "select count(*) from snapshots where status = 'failed'") == [(2,)]
    assert rows(warehouse, "select check_name, count(*) from findings group by 1") == [("not_observed", 2)]


def test_the_configs_checks_are_asset_checks_that_send_and_fail_no_run(clusters):
    clusters["edge"].fails_with = 403
    with webhook() as hook, Path("nodeledger.toml").open("a", buffering=1) as config:
        config.write(f'\nnotify = ["{hook.url}"]\n[[checks]]\nname = "any-node"\nsql = "from nodes"\n')
        result = run("snapshot_fleet")
        [message] = hook.take()
    assert (result.success, f"Started: any-node in {ARN}: a, b" in message) == (True, True)
    said = {
        name: (each.passed, each.severity.value, each.metadata.get("open")) for name, each in checks(result).items()
    }
    assert said["any_node"] == (False, "ERROR", dg.MetadataValue.int(2))
    assert said["not_ready"] == (False, "WARN", dg.MetadataValue.int(0))


def test_a_snapshot_that_is_set_aside_fails_its_check_alone(clusters):
    clusters["edge"].nodes = [b'{"metadata": {"name": "c"}, "spec": {"x": "\xff"}}']
    result = run("snapshot_fleet")
    check = checks(result)["nothing_set_aside"]
    assert (result.success, check.passed) == (True, False)
    assert "edge" in check.metadata["reasons"].value[0]


def test_a_missing_kubeconfig_fails_the_run_in_plain_words(warehouse):
    assert "there is no kubeconfig here" in failure(run("snapshot_fleet"))
    assert not warehouse.exists()


def test_the_environment_names_the_config_and_a_warehouse_on_s3(clusters, s3_warehouse, monkeypatch):
    monkeypatch.setenv("NODELEDGER_CONFIG", str(Path("nodeledger.toml").rename("other.toml")))
    monkeypatch.setenv("NODELEDGER_WAREHOUSE", s3_warehouse)
    assert made(run("snapshot_fleet"))["nodes"]["dagster/uri"] == f"{s3_warehouse}/parquet/nodes"
    assert run("maintain_warehouse").success
    assert rows(s3_warehouse, "select count(*) from nodes") == [(3,)]


def test_a_team_adds_the_assets_to_its_own_project(clusters, monkeypatch):
    @dg.asset(deps=[["fleet", "nodes"]])
    def node_count():
        return dg.MaterializeResult(metadata={"nodes": rows("theirs", "select count(*) from nodes")[0][0]})

    monkeypatch.setenv("THEIR_CONFIG", str(Path("nodeledger.toml").rename("theirs.toml")))
    resource = NodeledgerResource(warehouse="theirs", config_path=dg.EnvVar("THEIR_CONFIG"))
    own = dg.Definitions(assets=[node_count], jobs=[dg.define_asset_job("count", "+node_count")])
    merged = dg.Definitions.merge(own, build_definitions(resource, key_prefix="fleet"))
    dg.Definitions.validate_loadable(merged)
    assert run("snapshot_fleet", merged).success
    assets = made(run("count", merged))
    assert (assets["node_count"], "inbox" in assets) == ({"nodes": 3}, False)


def test_maintenance_applies_the_retention_and_runs_every_check(warehouse):
    for days, name in ((30, "old"), (20, "recent"), (1, "current")):
        put(warehouse, "c", now() - timedelta(days=days), [node(name)])
    load(warehouse)
    Path("nodeledger.toml").write_text('retention_days = 10\nduckdb = "none"')
    result = run("maintain_warehouse")
    assert {name: each.passed for name, each in checks(result).items()} == dict.fromkeys(CHECKS, True)
    assert rows(warehouse, "select node_name from nodes_history order by 1") == [("current",), ("recent",)]


def test_the_daily_job_refreshes_the_advisories_that_the_config_names(warehouse):
    Path("nodeledger.toml").write_text('advisories = ["osv.json", "missing.zip"]\nduckdb = "none"')
    Path("osv.json").write_text(json.dumps(osv("CVE-1", affected())))
    put(warehouse, "c", 0, [node("a")])
    result = run("maintain_warehouse")
    assert (result.success, made(result)["advisory_import"]) == (True, {"new": 1, "skipped": 1})
    assert rows(warehouse, "select node_name, advisory from node_vulnerabilities") == [("a", "CVE-1")]


def test_damage_fails_its_check_and_the_maintenance_run(warehouse):
    put(warehouse, "c", 0, [node("a")])
    load(warehouse)
    damaged = warehouse / Warehouse(warehouse).manifest().current("addresses")[0].name
    damaged.write_bytes(b"PAR0" + damaged.read_bytes()[4:])
    result = run("maintain_warehouse")
    assert (result.success, [name for name, each in checks(result).items() if not each.passed]) == (False, ["files"])
    assert damaged.name in checks(result)["files"].metadata["problems"].value[0]


def test_the_copy_follows_each_load_and_a_database_that_is_down_fails_none(clusters, only, database, monkeypatch):
    only()
    Path("nodeledger.toml").write_text('contexts = ["*"]\nduckdb = "none"\n[sync]\nurl = "${COPY_URL}"')
    monkeypatch.setenv("COPY_URL", f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db")
    result = run("snapshot_fleet")
    assert result.success and "nodes" in made(result) and "postgres_copy" not in made(result)
    assert "Connection refused" in checks(result)["synced"].metadata["cause"].value
    assert "hunter2" not in str(result.all_events)
    monkeypatch.setenv("COPY_URL", database)
    result = run("snapshot_fleet")
    assert checks(result)["synced"].passed
    assert made(result)["postgres_copy"]["added"] > 0
    assert ask(database, "select count(*) from nodeledger.nodes") == [(3,)]
