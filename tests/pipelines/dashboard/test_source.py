import pytest

from nodeledger.dashboard.source import PageReader
from nodeledger.warehouse import catalog
from tests.support.nodes import load, node, put, rows


@pytest.mark.parametrize("same_release", [True, False])
def test_published_rows_stand_in_for_views_only_if_this_release_made_them(warehouse, monkeypatch, same_release):
    for at in (0, 30, 60):
        put(warehouse, "c", at, [node("stays"), node(f"n{at}")])
        load(warehouse)
    if not same_release:
        monkeypatch.setattr(catalog, "digest", lambda: "newer")
    with PageReader(warehouse) as reader:
        for view in ("churn_daily", "node_lifetimes", "node_hours_daily"):
            query = f"from {view} order by all"
            assert reader.query(query).fetchall() == rows(warehouse, query) != []
        [(made,)] = reader.query("select sql from duckdb_views() where view_name = 'churn_daily'").fetchall()
    assert ("read_parquet" in made) == same_release
