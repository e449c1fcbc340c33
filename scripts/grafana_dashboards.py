"""Write deploy/grafana/ from the queries in scripts/grafana/.

A query's header has its panel's description, and lines for its `title`, `width`, `unit`, `decimals` and how to `draw`
it, if not as a table. `@name` stands for an entry of SHORTHANDS, or for the file `_name.sql`.
"""

import json
import re
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models.dashboard import (
    DashboardLinkType,
    VariableOption,
    VariableRefresh,
    VariableSort,
)

from nodeledger.config import Sync
from nodeledger.package_data import read_header, without_header

QUERIES = Path(__file__).parent / "grafana"
FOLDER = Path(__file__).parents[1] / "deploy" / "grafana"
# Each starts with what was not observed.
DASHBOARDS = {
    "fleet": "clusters gaps nodes versions cpu_capacity gpus churn departures",
    "reliability": "clusters gaps reliability availability faults failing_nodes",
    "cost": "clusters gaps cost_by_cluster cost_by_pool daily_cost unpriced_hours cost_by_namespace",
}
SHORTHANDS = {
    "is_chosen": "cluster = any(array[$cluster]::text[])",
    "start": "$__timeFrom()::timestamptz",
    "stop": "$__timeTo()::timestamptz",
    "is_day_in_range": "day >= (@start at time zone 'UTC')::date and day < (@stop at time zone 'UTC')",
}
PLUGIN = "grafana-postgresql-datasource"
SOURCE = styles.DataSourceRef(type_val=PLUGIN, uid="${datasource}")


def expanded(sql: str) -> str:
    def part(match: re.Match[str]) -> str:
        return expanded(SHORTHANDS.get(match[1]) or without_header((QUERIES / f"_{match[1]}.sql").read_text()))

    return re.sub(r"@(\w+)", part, sql).strip()


def panel(number: int, name: str) -> Any:
    text = (QUERIES / f"{name}.sql").read_text()
    description, header = read_header(text)
    if draw := header.get("draw"):
        is_lines = draw == "lines"
        stacking = styles.StackingMode.NORMAL if draw == "bars" else styles.StackingMode.NONE
        built = (
            timeseries.Panel()
            .draw_style(styles.GraphDrawStyle.LINE if is_lines else styles.GraphDrawStyle.BARS)
            .fill_opacity(0 if is_lines else 50)
            .stacking(common.StackingConfig().mode(stacking))
            .legend(common.VizLegendOptions().show_legend(True).placement(styles.LegendPlacement.BOTTOM))
        )
    else:
        built = table.Panel()
    if "unit" in header:
        built.unit(header["unit"])
    if "decimals" in header:
        built.decimals(int(header["decimals"]))
    query = {
        "refId": "A",
        "datasource": SOURCE,
        "editorMode": "code",
        "rawQuery": True,
        "format": "time_series" if draw else "table",
        "rawSql": expanded(without_header(text)),
    }
    built.id(number).title(header["title"]).description(description).datasource(SOURCE)
    # The SDK has no builder for a PostgreSQL query.
    return built.span(int(header.get("width", 12))).height(8).with_target(SimpleNamespace(build=lambda: query))


def dashboard_json(name: str) -> str:
    clusters = (
        dashboard.QueryVariable("cluster")
        .label("Cluster")
        .datasource(SOURCE)
        .query("select cluster from ${schema}.clusters order by cluster")
        .refresh(VariableRefresh.ON_DASHBOARD_LOAD)
        .sort(VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        .allow_custom_value(False)
        .current(VariableOption(selected=True, text=["All"], value=["$__all"]))
    )
    others = dashboard.DashboardLink("nodeledger").type(DashboardLinkType.DASHBOARDS).tags(["nodeledger"])
    built = (
        dashboard.Dashboard(f"nodeledger: {name}")
        .uid(f"nodeledger-{name}")
        .tags(["nodeledger"])
        .timezone("utc")
        .time("now-30d", "now")
        .link(others.include_vars(True).keep_time(True))
        .with_variable(dashboard.DatasourceVariable("datasource").label("Database").type(PLUGIN))
        .with_variable(dashboard.ConstantVariable("schema").value(Sync().schema))
        .with_variable(clusters)
    )
    for number, each in enumerate(DASHBOARDS[name].split(), 1):
        built.with_panel(panel(number, each))
    return json.dumps(built.build(), cls=JSONEncoder, indent=2, sort_keys=True) + "\n"


if __name__ == "__main__":
    for subject in DASHBOARDS:
        (FOLDER / f"{subject}.json").write_text(dashboard_json(subject))
