"""A real Trino on loopback, from conda-forge's trino-server, with only its Iceberg plugin."""

import os
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import requests
import trino

from tests.support.apiserver import eventually
from tests.support.services import free_port, running


def trino_home():
    home = Path(os.environ.get("NODELEDGER_TOOLS", ".tools"), "trino")
    if not (home / "opt/trino-server").is_dir():
        pytest.skip("no Trino: put conda-forge's trino-server in $NODELEDGER_TOOLS/trino")
    return home


@contextmanager
def trino_server(folder, lake_properties):
    """Yields a function that gives a query's rows."""
    home, port = trino_home(), free_port()
    server = home / "opt/trino-server"
    settings = {
        "node.environment": "test",
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "http-server.http.port": port,
        "discovery.uri": f"http://127.0.0.1:{port}",
        "plugin.dir": folder / "plugin",
    }
    (folder / "etc/catalog").mkdir(parents=True)
    (folder / "etc/catalog/lake.properties").write_text(lake_properties)
    (folder / "etc/config.properties").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    (folder / "plugin").mkdir()
    (folder / "plugin/iceberg").symlink_to(server / "plugin/iceberg")
    java = [home / "bin/java", "-Xmx2G", "-XX:TieredStopAtLevel=1", "-XX:+UseG1GC", "-Djdk.attach.allowAttachSelf=true"]
    command = [*java, "-cp", f"{server}/lib/*", "-Dconfig=etc/config.properties", "io.trino.server.TrinoServer"]
    environment = os.environ | {"AWS_EC2_METADATA_DISABLED": "true"}

    def ask(sql):
        with trino.dbapi.connect("127.0.0.1", port, user="test", timezone="UTC", request_timeout=120) as connection:
            return [tuple(row) for row in connection.cursor().execute(sql).fetchall()]

    def query(sql):
        """A server that has just started announces its catalogs to itself some seconds later."""

        def answered():
            try:
                return [ask(sql)]
            except trino.exceptions.TrinoQueryError as error:
                if error.error_name != "NO_NODES_AVAILABLE":
                    raise
            return None

        return eventually(answered, 60)[0]

    def is_ready():
        assert process.poll() is None, (folder / "log").read_text()[-4000:]
        with suppress(requests.RequestException, trino.exceptions.Error):
            is_starting = requests.get(f"http://127.0.0.1:{port}/v1/info", timeout=5).json()["starting"]
            return not is_starting and ask("select count(*) from system.runtime.nodes") == [(1,)]
        return False

    with (
        (folder / "log").open("w") as log,
        running(*command, cwd=folder, env=environment, stdout=log, stderr=log) as process,
    ):
        eventually(is_ready, 300)
        yield query
