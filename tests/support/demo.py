"""The demo's month at a fixed time, so its rows are the same in every run."""

from datetime import UTC, datetime

import pytest

DEMO_UNTIL = datetime(2026, 10, 1, 12, tzinfo=UTC)


@pytest.fixture(scope="session")
def demo_warehouse(tmp_path_factory):
    """The folder that `nodeledger demo --until 2026-10-01T12:00:00Z` writes. It is shared: copy it to change it.

    The month is over, so by today's clock every cluster in it is stale.
    """
    from nodeledger.demo.run import build

    folder = tmp_path_factory.mktemp("demo") / "demo-warehouse"
    build(folder, DEMO_UNTIL)
    return folder
