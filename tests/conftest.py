import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from nodeledger.cli import main

pytest_plugins = ["tests.support.s3", "tests.support.apiserver", "tests.support.faulty", "tests.support.demo"]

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


@pytest.fixture
def warehouse(tmp_path):
    """Where commands look by default. It does not exist yet."""
    return tmp_path / "warehouse"


@pytest.fixture
def cli():
    """Run a command in this process. The result has exit_code, stdout and stderr; a traceback fails the test."""

    def run(*arguments, input=None):
        return CliRunner().invoke(main, [str(argument) for argument in arguments], input=input, catch_exceptions=False)

    return run


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("NODELEDGER_CORPUS"):
        pytest.skip("no corpus: set NODELEDGER_CORPUS to a folder of real Node files")
    return Path(os.environ["NODELEDGER_CORPUS"])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every program, so there a skip hides something. The corpus is not ours to ship, and may be absent."""
    report = yield
    if report.skipped and os.environ.get("NODELEDGER_REFUSE_SKIPS") and "no corpus" not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr}"
    return report
