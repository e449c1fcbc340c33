from datetime import timedelta

import pytest

from nodeledger.dashboard import source
from nodeledger.dashboard.source import PageReader, Source
from nodeledger.times import now
from nodeledger.warehouse import catalog
from nodeledger.warehouse.location import Warehouse
from tests.support.nodes import load, node, put, rows


def test_published_rows_stand_in_for_views_only_if_this_release_made_them(warehouse, monkeypatch):
    for at in (0, 30, 60):
        put(warehouse, "c", at, [node("stays"), node(f"n{at}")])
        load(warehouse)
    for digest in (catalog.digest(), "newer"):
        is_same_release = digest != "newer"
        monkeypatch.setattr(catalog, "digest", lambda digest=digest: digest)
        with PageReader(Warehouse(warehouse)) as reader:
            for view in ("churn_daily", "node_lifetimes", "node_hours_daily"):
                query = f"from {view} order by all"
                assert reader.query(query).fetchall() == rows(warehouse, query) != []
            [(made,)] = reader.query(
                "select macro_definition from duckdb_functions() where function_name = 'node_lifetimes_within'"
            ).fetchall()
        assert ("read_parquet" in made) == is_same_release


@pytest.mark.parametrize(("seconds", "is_kept"), [(600, True), (0, False)])
def test_what_follows_the_clock_is_worked_out_again_with_no_new_load(warehouse, monkeypatch, seconds, is_kept):
    put(warehouse, "c", now() - timedelta(hours=1), [node("a")])
    load(warehouse)
    monkeypatch.setattr(source, "FRESH_SECONDS", seconds)
    shared = Source(Warehouse(warehouse))
    shared.reader().rows("from clusters")
    shared.reader().connection.execute("update clusters set state = 'as it was'")
    [cluster] = shared.reader().rows("select state from clusters")
    assert cluster["state"] == ("as it was" if is_kept else "ok")
