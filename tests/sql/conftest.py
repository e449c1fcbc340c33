from functools import partial

import pytest

from nodeledger.config import Config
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
def ask(recorded):
    return partial(answers, recorded)
