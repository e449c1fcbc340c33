import shutil
import subprocess
from pathlib import Path

import pytest

PROMETHEUS = Path(__file__).parents[2] / "deploy/prometheus"


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not on PATH: install Prometheus")
@pytest.mark.parametrize("command", ["check rules alerts.yaml", "test rules alerts_test.yaml"])
def test_promtool_accepts_the_alert_rules_and_they_fire_when_they_should(command):
    subprocess.run(["promtool", *command.split()], cwd=PROMETHEUS, check=True)
