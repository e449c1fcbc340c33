"""Run Dagster's UI and daemon on the demo's simulated clusters, until Ctrl-C. Arguments go to `dagster dev`."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from nodeledger.cli import output
from nodeledger.demo.run import DEFAULT_WAREHOUSE, serve
from nodeledger.errors import NodeledgerError


def main() -> int:
    warehouse = Path(DEFAULT_WAREHOUSE).absolute()
    output.info(f"Taking a month of snapshots of simulated clusters into {DEFAULT_WAREHOUSE}.")
    with serve(warehouse) as config, TemporaryDirectory(prefix="dagster-") as home:
        shutil.copy(Path(__file__).parents[1] / "dagster.yaml", home)
        variables = {"DAGSTER_HOME": home, "NODELEDGER_WAREHOUSE": str(warehouse), "NODELEDGER_CONFIG": str(config)}
        environment = os.environ | variables | {"NODELEDGER_CELERY": ""}
        command = [sys.executable, "-m", "dagster", "dev", "-m", "nodeledger.definitions", *sys.argv[1:]]
        # Started in its home, it does not warn that the checkout's dagster.yaml goes unread.
        dagster = subprocess.Popen(command, env=environment, cwd=home, start_new_session=True)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: dagster.send_signal(signal.SIGINT))
        while (status := dagster.poll()) is None:
            time.sleep(0.1)  # A signal that a server's thread takes is handled only when this one wakes.
        with suppress(ProcessLookupError):  # A run in progress would outlive Dagster, and its clusters.
            os.killpg(dagster.pid, signal.SIGKILL)
        return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except NodeledgerError as error:
        output.error(str(error))
        sys.exit(1)
