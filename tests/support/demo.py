"""The demo's month at a fixed time, so its rows are the same in every run."""

import os
from datetime import UTC, datetime

import pytest

DEMO_UNTIL = datetime(2026, 10, 1, 12, tzinfo=UTC)


@pytest.fixture(scope="session")
def demo_warehouse(tmp_path_factory):
    """The folder that `nodeledger demo --until 2026-10-01T12:00:00Z` writes. It is shared: copy it to change it.

    The month is over, so by today's clock every cluster in it is stale.
    """
    from filelock import FileLock

    from nodeledger.demo.run import build

    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared
    folder, built = shared / "demo" / "demo-warehouse", shared / "demo-is-built"
    with FileLock(shared / "demo.lock"):
        if not built.exists():
            build(folder, DEMO_UNTIL)
            built.touch()
    return folder
