"""Macros that other macros call must not multiply the work of planning."""

import duckdb

from nodeledger.package_data import statement


def test_utc_plans_a_subquery_once():
    with duckdb.connect() as connection:
        connection.execute(statement("scalars/utc"))
        connection.execute("create table times as select now() - to_days(range::int) as t from range(3)")
        connection.execute("pragma disable_optimizer")
        [(_, plan)] = connection.execute("explain (format json) select utc(utc((select min(t) from times)))").fetchall()
    assert plan.count("SEQ_SCAN") == 1
