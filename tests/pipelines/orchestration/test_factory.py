"""What the definitions declare, before anything runs."""

import shutil
from datetime import timedelta
from pathlib import Path

import dagster as dg
import pytest
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin

from nodeledger.errors import UsageError
from nodeledger.orchestration import build_definitions
from nodeledger.registry import built_in

ROOT = Path(__file__).parents[3]


def asset(name):
    return build_definitions().resolve_asset_graph().get(dg.AssetKey(["nodeledger", name]))


def test_the_entry_module_loads_with_no_config_and_its_schedules_start_running(warehouse):
    from nodeledger.definitions import defs

    dg.Definitions.validate_loadable(defs)
    assert {each.job_name: each.default_status.value for each in defs.schedules} == {
        "snapshot_fleet": "RUNNING",
        "maintain_warehouse": "RUNNING",
    }
    assert not warehouse.exists()


def test_tables_show_their_columns_and_lineage():
    nodes = asset("nodes")
    assert [column.name for column in nodes.metadata["dagster/column_schema"].columns] == built_in().public[
        "nodes"
    ].names
    assert [key.path[-1] for key in nodes.parent_keys] == ["inbox"]
    assert {"nodes", "snapshots"} <= {key.path[-1] for key in asset("fleet_daily").parent_keys}


@pytest.mark.parametrize(
    ("config", "window"),
    [
        ("", timedelta(minutes=45)),
        ('schedule = "0 9 * * 1-5"', timedelta(days=9)),
        ('stale_after = "2h"', timedelta(hours=2)),
        ('stale_after = "10s"', timedelta(minutes=2)),
    ],
)
def test_freshness_follows_the_config(config, window):
    Path("nodeledger.toml").write_text(config)
    assert asset("nodes").freshness_policy.fail_window.to_timedelta() == window


def test_a_tick_is_skipped_only_while_a_run_is_queued():
    Path("nodeledger.toml").write_text('schedule = "7 * * * *"')
    schedule = build_definitions().resolve_schedule_def("snapshot_fleet_schedule")
    assert schedule.cron_schedule == "7 * * * *"
    with dg.instance_for_test(overrides={"telemetry": {"enabled": False}}) as instance:
        requested = []
        for status in (dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.QUEUED):
            origin = RemoteJobOrigin(RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("here"), "repository"), "job")
            instance.add_run(dg.DagsterRun("snapshot_fleet", status=status, remote_job_origin=origin))
            requested.append(len(schedule.evaluate_tick(dg.build_schedule_context(instance)).run_requests))
    assert requested == [1, 0]


def test_dagster_yaml_allows_one_loader_and_sends_no_telemetry(tmp_path):
    shutil.copy(ROOT / "dagster.yaml", tmp_path)
    assert asset("nodes").pools == asset("warehouse").pools == {"nodeledger_loader"}
    with dg.DagsterInstance.from_config(str(tmp_path)) as instance:
        assert instance.get_concurrency_config().pool_config.default_pool_limit == 1
        assert not instance.telemetry_enabled


def test_a_schedule_that_is_not_cron_is_refused():
    Path("nodeledger.toml").write_text('schedule = "15m"')
    with pytest.raises(UsageError, match='"15m" is not cron'):
        build_definitions()


@pytest.mark.parametrize(
    ("content", "message"), [(None, "cannot be read"), ("[", "must be YAML"), ("execution: {config: {}}", "a broker")]
)
def test_unusable_celery_settings_are_refused(monkeypatch, content, message):
    if content:
        Path("celery.yaml").write_text(content)
    monkeypatch.setenv("NODELEDGER_CELERY", "celery.yaml")
    with pytest.raises(UsageError, match=message):
        build_definitions()
