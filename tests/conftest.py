import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from nodeledger.cli import main
from nodeledger.publish.duckdb_file import DuckDBFile
from nodeledger.warehouse import catalog

pytest_plugins = [
    "tests.support.s3",
    "tests.support.apiserver",
    "tests.support.controllers",
    "tests.support.gcs",
    "tests.support.azure",
    "tests.support.faulty",
    "tests.support.demo",
    "tests.support.postgres",
]

_HEAVY_FIXTURES = {"browser", "s3_endpoint", "azure_endpoint", "apiserver", "own_apiserver", "postgres"}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """No test sees the developer's clusters, config or warehouse."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    for name in (
        "NODELEDGER_WAREHOUSE",
        "NODELEDGER_CONFIG",
        "NODELEDGER_LOG_FORMAT",
        "KUBERNETES_SERVICE_HOST",
        "COLUMNS",
    ):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session", autouse=True)
def _one_blank_duckdb_file():
    """Binding every view takes most of a small first load, and gives the same file each time. It is made once."""
    make, blanks = DuckDBFile._make_blank, {}

    def make_once(self):
        if self._mode != "tables":
            return make(self)
        if (digest := catalog.digest_with(self._registry)) not in blanks:
            made = make(self)
            self._commit()
            blanks[digest] = made.read_bytes()
        path = self._tx.temporary("duckdb")
        path.write_bytes(blanks[digest])
        return self._attach(path)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(DuckDBFile, "_make_blank", make_once)
        yield


@pytest.fixture
def warehouse(tmp_path):
    """Where commands look by default. It does not exist yet."""
    return tmp_path / "warehouse"


@pytest.fixture(params=["disk", *(pytest.param(cloud, marks=pytest.mark.slow) for cloud in ("s3", "gcs", "azure"))])
def anywhere(request):
    """A warehouse's location on each back end."""
    return request.getfixturevalue("warehouse" if request.param == "disk" else f"{request.param}_warehouse")


@pytest.fixture
def cli():
    """Run a command in this process. The result has exit_code, stdout and stderr; a traceback fails the test."""

    def run(*arguments, input=None):
        return CliRunner().invoke(main, [str(argument) for argument in arguments], input=input, catch_exceptions=False)

    return run


@pytest.fixture
def run(cli):
    """The same for a command that must succeed."""

    def succeed(*arguments):
        result = cli(*arguments)
        assert result.exit_code == 0, result.stderr
        return result

    return succeed


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("NODELEDGER_CORPUS"):
        pytest.skip("no corpus: set NODELEDGER_CORPUS to a folder of real Node files")
    return Path(os.environ["NODELEDGER_CORPUS"])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if _HEAVY_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every program, so there a skip hides something. The corpus is not ours to ship, and may be absent."""
    report = yield
    if report.skipped and os.environ.get("NODELEDGER_REFUSE_SKIPS") and "no corpus" not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr}"
    return report
