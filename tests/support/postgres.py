"""A real PostgreSQL, and a comparison of its copy with the warehouse that shares no code with `sync`."""

import json
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from nodeledger.analytics.connection import Reader
from nodeledger.config import Config
from nodeledger.warehouse import catalog
from nodeledger.warehouse.facts import facts
from tests.support.nodes import load, put, skip_facts
from tests.support.services import postgres_server

NO_FILE = Config(duckdb="none")
_RUNNING_ON = {"clusters": "age", "coverage": "hours"}


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as url:
        yield url


@pytest.fixture
def database(postgres):
    """The URL of a new one."""
    return new_database(postgres)


@pytest.fixture
def only(monkeypatch):
    """Working out every fact is most of a small run. Call this with those that a test needs."""

    def keep(*names):
        skip_facts(monkeypatch)
        monkeypatch.setattr("nodeledger.postgres.run._WAIT_FOR_FACTS", timedelta())
        monkeypatch.setattr("nodeledger.postgres.contents.facts", lambda: {name: facts()[name] for name in names})

    return keep


def record(warehouse, at, *documents, cluster="c"):
    put(warehouse, cluster, at, documents)
    assert not load(warehouse, NO_FILE).set_aside


def new_database(server):
    ask(server, f"create database {(name := f'test_{uuid.uuid4().hex}')}")
    return f"{server.rpartition('/')[0]}/{name}"


def ask(url, sql, *parameters):
    import psycopg2  # The tests of the oldest kubernetes client run without it.

    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(sql, parameters or None)
        return cursor.fetchall() if cursor.description else None


def assert_copy_is_exact(url, warehouse, names=None, schema="nodeledger"):
    """Of every table and fact, or of some relations."""
    with Reader(warehouse) as reader:
        stored = [name for name, (_, is_whole) in catalog.relations(reader.registry).items() if is_whole]
        for name in names or [*stored, *facts()]:
            result = reader.query(f"from {name}")
            columns, ours = [column[0] for column in result.description], result.fetchall()
            kept = [place for place, column in enumerate(columns) if column != _RUNNING_ON.get(name)]
            listed = ", ".join(f'"{columns[place]}"' for place in kept)
            theirs = ask(url, f'select {listed} from "{schema}".{name}')
            parse = _json_columns(reader, name)
            ours = [[json.loads(row[at] or "null") if columns[at] in parse else row[at] for at in kept] for row in ours]
            assert sorted(map(_comparable, theirs)) == sorted(map(_comparable, ours)), name


def _json_columns(reader, name):
    table = reader.registry.tables.get(name.partition("_at(")[0].removesuffix("_history"))
    return {column.name for column in table.columns if column.type == "json"} if table else set()


def _comparable(row):
    def plain(value):
        if isinstance(value, dict):  # In JSON, 1e22 and its 23 digits are one number.
            return json.loads(
                json.dumps(value), parse_int=Decimal, parse_float=lambda text: Decimal(f"{Decimal(text):f}")
            )
        if isinstance(value, float):
            return f"{value + 0.1234567:.9g}"
        return value.astimezone(UTC) if isinstance(value, datetime) else value

    return json.dumps(list(map(plain, row)), sort_keys=True, default=str)
