from pathlib import Path

import pytest

from tests.support.nodes import skip_facts

# These test collecting and the commands around the record. The tests of SQL and of corrections keep the facts.
_WITHOUT_FACTS = (
    "analytics/test_changes.py",
    "analytics/test_documents.py",
    "analytics/test_sql_folder.py",
    "checks/",
    "cli/",
    "extract/",
    "jobs/test_advisories.py",
    "jobs/test_backfill",
    "jobs/test_importing.py",
    "kinds/test_custom.py",
    "kinds/test_event.py",
    "load/test_bills.py",
    "load/test_confirmations.py",
    "load/test_history.py",
    "load/test_migrate.py",
    "load/test_prepared.py",
    "load/test_segments.py",
    "maintain/test_commands.py",
    "maintain/test_slips.py",
)


@pytest.fixture(autouse=True)
def _facts_only_where_they_matter(request, monkeypatch):
    name = request.path.relative_to(Path(__file__).parent).as_posix()
    if name.startswith(_WITHOUT_FACTS) and not request.node.get_closest_marker("with_facts"):
        skip_facts(monkeypatch)
