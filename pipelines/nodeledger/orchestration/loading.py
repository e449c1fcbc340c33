"""An asset for each table. One step makes them all, because a load is one commit."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from nodeledger.analytics.connection import Reader
from nodeledger.load.result import LoadResult
from nodeledger.orchestration.checking import run_checks
from nodeledger.orchestration.resources import POOL, NodeledgerResource
from nodeledger.orchestration.syncing import run_sync
from nodeledger.registry import Registry
from nodeledger.tables import Table
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import scan
from nodeledger.warehouse.facts import facts
from nodeledger.warehouse.location import Warehouse

CHECK = "nothing_set_aside"


def table_assets(
    registry: Registry, inbox: dg.AssetKey, group: str, freshness: dg.FreshnessPolicy
) -> dg.AssetsDefinition:
    keys = {name: dg.AssetKey([*inbox.path[:-1], name]) for name in (*registry.public, *facts())}
    shared: dict[str, Any] = {
        "group_name": group,
        "kinds": {"parquet", "duckdb"},
        "freshness_policy": freshness,
        "skippable": True,
    }
    specs = [
        dg.AssetSpec(keys[name], deps=[inbox], description=table.doc, metadata=_declared_schema(table), **shared)
        for name, table in registry.public.items()
    ] + [
        dg.AssetSpec(keys[name], deps=map(keys.__getitem__, _sources(name)), description=facts()[name].doc, **shared)
        for name in facts()
    ]
    check = dg.AssetCheckSpec(CHECK, asset=keys["snapshots"], description="Every snapshot taken could be loaded.")

    # A project's own job may select one table as its upstream. That still loads them all.
    @dg.multi_asset(specs=specs, check_specs=[check], pool=POOL, can_subset=True)
    def load_inbox(context: dg.AssetExecutionContext, nodeledger: NodeledgerResource) -> Iterator[Any]:
        """Load all that waits, whoever took it."""
        from nodeledger.load import run

        with nodeledger.open() as (warehouse, config):
            result = run.load_inbox(warehouse, config)
            sizes, aside = _metadata(warehouse), [reason.message for reason in warehouse.inbox.aside().values()]
        for warning in (*result.warnings, *(reason.message for reason in result.set_aside.values())):
            context.log.warning(warning)
        # With no good snapshot only the ledger has news. The other tables are left to turn stale.
        for name in ["snapshots"] if _is_fruitless(result) else keys:
            if keys[name] in context.selected_asset_keys and name in sizes:
                yield dg.MaterializeResult(asset_key=keys[name], metadata=sizes[name])
        if check.key in context.selected_asset_check_keys:
            yield dg.AssetCheckResult(
                asset_key=check.asset_key,
                passed=not aside,
                severity=dg.AssetCheckSeverity.WARN,
                metadata={"reasons": aside},
            )
        if _is_fruitless(result):
            # Their own steps will not start, and people must still hear of this.
            run_checks(context, nodeledger)
            if config.sync:
                run_sync(context, nodeledger)
            raise dg.Failure('No cluster gave a snapshot that could be loaded. "nodeledger status" has the causes.')

    return load_inbox


def _is_fruitless(result: LoadResult) -> bool:
    tried = [attempt for attempt in (*result.loaded, *result.repeated) if attempt.is_primary]
    return bool(tried or result.set_aside) and all(attempt.status == "failed" for attempt in tried)


def _sources(view: str) -> list[str]:
    relations = catalog.relations()
    return sorted({relations[name][0].name for name in catalog.needed_by(view) if name in relations})


def _declared_schema(table: Table) -> dict[str, Any]:
    columns = [dg.TableColumn(column.name, column.sql_type, column.doc) for column in table.columns]
    return {"dagster/column_schema": dg.TableSchema(columns)}


def _metadata(warehouse: Warehouse) -> dict[str, dict[str, Any]]:
    """Of the tables, and of the facts that are not behind. A fact's columns are read from its file."""
    with Reader(warehouse) as reader:
        files, state = reader.manifest.files, reader.manifest.facts
        current = [name for name in facts() if files.get(name) and name not in state.behind and not state.outdated]
        found: dict[str, dict[str, Any]] = {
            name: {
                "dagster/row_count": sum(file.rows for file in files[name]),
                "dagster/uri": f"{str(warehouse).rstrip('/')}/parquet/{name}",
                "bytes": sum(file.size for file in files[name]),
            }
            for name in (*reader.registry.public, *current)
        }
        for name in reader.registry.history:
            found[name]["open_rows"] = sum(file.rows for file in reader.manifest.current(name))
        for name in current:
            query = scan([warehouse.storage.url(files[name][0].name)])
            docs = catalog.usual_docs() | facts()[name].column_docs
            described = reader.connection.execute(f"describe {query}").fetchall()
            columns = [dg.TableColumn(column, kind, docs[column]) for column, kind, *_ in described]
            found[name]["dagster/column_schema"] = dg.TableSchema(columns)
    return found
