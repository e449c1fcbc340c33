"""A real Prometheus on loopback, with blocks that promtool builds from kube-state-metrics' series."""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests

from nodeledger.kinds import PRIMARY
from tests.support.apiserver import eventually
from tests.support.gateway import serving
from tests.support.nodes import rows
from tests.support.services import free_port, running

PROGRAMS = ("prometheus", "promtool")


def require_prometheus():
    if not all(map(shutil.which, PROGRAMS)):
        pytest.skip("prometheus and promtool are not on PATH: install Prometheus")


def series(name, created, *, ready="true", kubelet="v1.33.3", cordoned=0, taints=(), labels=None, **target):
    """The lines of one node in one scrape, less their time. `target` has the labels that Prometheus adds."""

    def line(metric, value=1, **own):
        pairs = {"exported_node" if "node" in target else "node": name, **own, **target}
        return f"kube_node_{metric}{{{','.join(f'{key}={json.dumps(text)}' for key, text in pairs.items())}}} {value}"

    amounts = {
        "capacity": {"cpu": 4, "memory": 1.7179869184e10, "pods": 110},
        "allocatable": {"cpu": 3.92, "memory": 1.610612736e10, "pods": 110},
    }
    conditions = {"Ready": ready, "MemoryPressure": "false", "DiskPressure": "false", "PIDPressure": "false"}
    return [
        line(
            "info", kubelet_version=kubelet, provider_id=f"aws:///eu-west-1a/i-0{name}", system_uuid=f"{name}{created}"
        ),
        *([line("created", created.timestamp())] if created else []),
        line("spec_unschedulable", cordoned),
        line("labels", **{f"label_{key}": value for key, value in (labels or {}).items()}),
        *(line("spec_taint", key=key, effect="NoSchedule") for key in taints),
        *(line(f"status_{part}", n, resource=r) for part, found in amounts.items() for r, n in found.items()),
        *(
            line("status_condition", int(status == held), condition=condition, status=status)
            for condition, held in conditions.items()
            for status in ("true", "false", "unknown")
        ),
    ]


def store(folder, scrapes):
    """Add (time, lines) pairs, in order of time, to the data of the Prometheus in `folder`."""
    text = Path(folder, "scrapes.txt")
    with text.open("w") as file:
        for time, lines in scrapes:
            ending = f" {time.timestamp():.3f}\n"
            file.write(ending.join([*lines, ""]))
        file.write("# EOF\n")
    command = ["promtool", "tsdb", "create-blocks-from", "--max-block-duration=500h", "-q", "openmetrics"]
    subprocess.run([*command, text, Path(folder, "data")], check=True)
    text.unlink()


@contextmanager
def prometheus(folder, *flags):
    """Yields its host and port."""
    port, log = free_port(), Path(folder, "prometheus.log")
    Path(folder, "prometheus.yml").write_text("{}")
    options = [f"--web.listen-address=127.0.0.1:{port}", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    with (
        log.open("w") as file,
        running("prometheus", *options, "--storage.tsdb.retention.time=50y", *flags, cwd=folder, stderr=file) as server,
    ):

        def is_ready():
            assert server.poll() is None, log.read_text()
            with socket.socket() as probe:
                return "ready to receive" in log.read_text() and probe.connect_ex(("127.0.0.1", port)) == 0

        eventually(is_ready, 120)
        yield f"127.0.0.1:{port}"


@contextmanager
def prometheus_of(scrapes, folder, *flags):
    """Yields the URL of a Prometheus that holds the scrapes."""
    require_prometheus()
    store(folder, scrapes)
    with prometheus(folder, *flags) as host:
        yield f"http://{host}"


def ask(url, parameters):
    """The status and the JSON of a range query."""
    response = requests.get(f"{url}/api/v1/query_range", parameters)
    return response.status_code, response.json()


def mock_api(answer):
    """A server where `answer(parameters)` gives the status, the JSON or plain text, and optionally the headers."""

    def respond(request):
        status, body, *headers = answer(dict(parse_qsl(urlsplit(request.path).query)))
        kind, text = ("text/plain", body) if isinstance(body, str) else ("application/json", json.dumps(body))
        return status, {"content-type": kind, **dict(*headers)}, text.encode()

    return serving(respond)


def success(result=(), **more):
    return 200, {"status": "success", "data": {"resultType": "matrix", "result": result}, **more}


def node_history(warehouse):
    """Every stored row of the nodes, and when each snapshot was taken."""
    queries = [f"from {table.name}_history" for table in PRIMARY.tables] + ["select taken_at from snapshots"]
    return {query: sorted(map(repr, rows(warehouse, query))) for query in queries}
