"""The assets, jobs and schedules, put together."""

import os
from collections.abc import Callable, Sequence
from datetime import timedelta
from itertools import islice, pairwise
from pathlib import Path

import dagster as dg
import yaml
from dagster._utils.schedules import cron_string_iterator, is_valid_cron_string

from nodeledger.config import Config, read_config
from nodeledger.errors import UsageError
from nodeledger.orchestration.checking import fleet_checks
from nodeledger.orchestration.extraction import inbox_asset
from nodeledger.orchestration.loading import table_assets
from nodeledger.orchestration.resources import HANDOFF, EventLogIOManager, NodeledgerResource
from nodeledger.orchestration.syncing import postgres_asset
from nodeledger.orchestration.upkeep import advisories_asset, warehouse_asset, warehouse_checks
from nodeledger.times import now, parse_age

_DAILY = "37 3 * * *"


def build_definitions(
    resource: NodeledgerResource | None = None,
    *,
    key_prefix: str | Sequence[str] = "nodeledger",
    group_name: str = "nodeledger",
    executor: dg.ExecutorDefinition | None = None,
) -> dg.Definitions:
    """The jobs `snapshot_fleet` and `maintain_warehouse`, with their assets, checks and running schedules.

    With no `executor` they run on Celery if `NODELEDGER_CELERY` names its settings, else on the project's own.
    """
    resource, executor = resource or NodeledgerResource(), executor or _celery()
    path = resource.config_path
    config = read_config(path.get_value() if isinstance(path, dg.EnvVar) else path)
    if not is_valid_cron_string(config.schedule):
        raise UsageError(f'the config\'s schedule "{config.schedule}" is not cron. Write it like "*/15 * * * *".')

    inbox = inbox_asset(dg.AssetKey("inbox").with_prefix(key_prefix), group_name)
    tables = table_assets(config.registry, inbox.key, group_name, _freshness(config))
    whole = warehouse_asset(dg.AssetKey("warehouse").with_prefix(key_prefix), group_name, tables.keys)
    daily = [whole]
    if config.advisories:
        daily.append(advisories_asset(dg.AssetKey("advisory_import").with_prefix(key_prefix), group_name))
    often = [inbox, tables]
    if config.sync:
        # A fact that is behind is not materialized, and Dagster would then skip what depends on it.
        stored = [key for key in tables.keys if key.path[-1] in config.registry.public]
        often.append(postgres_asset(dg.AssetKey("postgres_copy").with_prefix(key_prefix), group_name, stored))
    snapshot = dg.define_asset_job(
        "snapshot_fleet", often, description="Snapshot every cluster, load and check.", executor_def=executor
    )
    maintain = dg.define_asset_job(
        "maintain_warehouse",
        daily,
        description="Refresh any advisories, apply the retention, and verify every file.",
        executor_def=executor,
        run_tags={"dagster/max_runtime": str(6 * 3600)},
    )
    return dg.Definitions(
        assets=[*often, *daily],
        asset_checks=[warehouse_checks(whole.key), *fleet_checks(dg.AssetKey("nodes").with_prefix(key_prefix), config)],
        jobs=[snapshot, maintain],
        schedules=[
            dg.ScheduleDefinition(
                job=job,
                cron_schedule=cron,
                execution_timezone="UTC",
                default_status=dg.DefaultScheduleStatus.RUNNING,
                should_execute=_unless_queued(job.name),
            )
            for job, cron in ((snapshot, config.schedule), (maintain, _DAILY))
        ],
        resources={"nodeledger": resource, HANDOFF: EventLogIOManager()},
    )


def _unless_queued(job: str) -> Callable[[dg.ScheduleEvaluationContext], bool]:
    """Runs that piled up would all see the same moment. One that is merely slow must not cost the next snapshot."""
    queued = dg.RunsFilter(job_name=job, statuses=[dg.DagsterRunStatus.QUEUED])
    return lambda context: not context.instance.get_runs(queued, limit=1)


def _freshness(config: Config) -> dg.FreshnessPolicy:
    """The config's `stale_after`, else three of the schedule's longest pauses. It warns at two thirds of that."""
    if config.stale_after:
        window = max(parse_age(config.stale_after), timedelta(minutes=2))  # Dagster takes no window under a minute.
    else:
        start = now()
        ticks = cron_string_iterator(start.timestamp(), config.schedule, "UTC")
        week = [*islice(ticks, 2)]
        while week[-1] - week[0] < timedelta(days=7):
            week.append(next(ticks))
        window = 3 * max(later - earlier for earlier, later in pairwise(week))
    return dg.FreshnessPolicy.time_window(fail_window=window, warn_window=window * 2 / 3)


def _celery() -> dg.ExecutorDefinition | None:
    """The file is the one that `dagster-celery worker start -y` takes, so both sides have the same settings."""
    if not (path := os.environ.get("NODELEDGER_CELERY")):
        return None
    try:
        from dagster_celery import celery_executor

        settings = yaml.safe_load(Path(path).read_bytes())["execution"]["config"]
        settings["broker"], settings["backend"]
    except ModuleNotFoundError:
        raise UsageError(
            "NODELEDGER_CELERY is set, which needs the celery extra. Install nodeledger[celery]."
        ) from None
    except OSError as error:
        raise UsageError(f"{path}: NODELEDGER_CELERY cannot be read: {error.strerror}.") from None
    except (yaml.YAMLError, KeyError, TypeError):
        raise UsageError(
            f"{path}: NODELEDGER_CELERY must be YAML with a broker and a backend in execution.config."
        ) from None
    return celery_executor.configured(settings)
