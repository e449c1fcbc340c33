import warnings
from functools import partial

import pytest

import nodeledger
from nodeledger.config import Config
from nodeledger.errors import IncompleteAnswerWarning
from tests.support.nodes import load
from tests.support.views import answers


@pytest.fixture(scope="module")
def recorded(request, tmp_path_factory):
    """A warehouse with the snapshots that the module's `record` puts, loaded with its `SETTINGS`."""
    folder = tmp_path_factory.mktemp("recorded") / "warehouse"
    request.module.record(folder)
    load(folder, Config(duckdb="none", **getattr(request.module, "SETTINGS", {})))
    return folder


@pytest.fixture
def figures(recorded):
    """Some columns of a report's rows."""

    def rows(name, columns, warehouse=recorded, **options):
        with warnings.catch_warnings(action="ignore", category=IncompleteAnswerWarning):
            return nodeledger.report(name, warehouse, **options).select(*columns.split()).fetchall()

    return rows


@pytest.fixture
def ask(recorded):
    return partial(answers, recorded)
