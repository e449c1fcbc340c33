"""The command, and what its server says to programs."""

import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import nodeledger.dashboard
from tests.support.browser import get, get_csv, served
from tests.support.nodes import load, node, put


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("small") / "warehouse"
    for at in (0, 1):
        put(warehouse, "team/prod", at, [node("a")])
    load(warehouse)
    return warehouse


@pytest.fixture(scope="module")
def url(small):
    with served(small, "--allow-host", "nodes.test") as address:
        yield address


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = cli("dashboard", "--port", port)
    assert result.exit_code == 1
    assert f"cannot listen on 127.0.0.1, port {port}" in result.stderr


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "nodeledger.dashboard.serve", raising=False)
    monkeypatch.delattr(nodeledger.dashboard, "serve", raising=False)
    result = cli("dashboard")
    assert result.exit_code == 1
    assert "Install nodeledger[dashboard]" in result.stderr


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:9", 200), ("[::1]:9", 200), ("nodes.test", 200), ("other.test", 400)]
)
def test_on_loopback_it_answers_only_to_its_own_names(url, host, status):
    assert get(f"{url}/healthz", headers={"Host": host}).status == status


@pytest.mark.parametrize("path", ["/", "/missing", "/static/app.js", "/reports/clusters.json"])
def test_every_response_forbids_inline_and_foreign_code(url, path):
    policy = get(url + path).headers["Content-Security-Policy"]
    assert "default-src 'none'; script-src 'self';" in policy
    assert "unsafe" not in policy


@pytest.mark.parametrize(
    ("path", "status", "named"),
    [
        ("/?cluster=prdo", 404, "prdo"),
        ("/capacity?tag=env%3Dprod", 404, "env=prod"),
        ("/?tag=env", 400, "KEY=VALUE"),
        ("/timeline?show=prdo", 404, "prdo"),
        ("/clusters/prdo", 404, "prdo"),
        ("/clusters/team/prod/nodes/zed", 404, "zed"),
        ("/?window=soon", 400, "soon"),
        ("/?until=soon", 400, "soon"),
        ("/?until=2020-01-01", 400, "starts at 2026-01-01T00:00:00Z"),
        ("/?csv=nothing", 404, "nothing"),
        ("/nodes?sort=1;select", 400, "1;select"),
        ("/nodes?state=fine", 400, "fine"),
        ("/nodes?page=0", 400, "page"),
        ("/nodes?find=%00'&pool=%00&label=%00%3D'&image=%00", 200, "No node matches"),
        ("/upgrades?has=%00", 400, "NUL"),
        ("/reports/flet", 404, "fleet"),
        ("/reports/fleet.csv?cluster=prdo", 404, "prdo"),
        ("/reports/fleet.json?sql=select+1", 400, "sql"),
        ("/reports/fleet?by=colour", 400, "colour"),
        ("/reports/fleet.xml", 404, ".xml"),
    ],
)
def test_a_wrong_request_is_told_what_is_wrong(url, path, status, named):
    response = get(url + path)
    assert response.status == status
    assert named in response.data.decode().rpartition("<main")[2]


def test_the_metrics_are_those_of_the_status_command(url, small, cli):
    def steady(text):
        return [line for line in text.splitlines() if not line.startswith("nodeledger_status_timestamp")]

    printed = cli("status", "-o", "prometheus", "--warehouse", small).stdout
    assert steady(get(f"{url}/metrics").data.decode()) == steady(printed)
    assert 'nodeledger_cluster_nodes{cluster="team/prod"} 1' in printed


def test_the_metrics_have_the_copy_of_the_configs_sync(small, tmp_path):
    (tmp_path / "nodeledger.toml").write_text("[sync]")
    with served(small, "--config", tmp_path / "nodeledger.toml") as url:
        assert b'nodeledger_copy_behind{copy="postgres"} 1\n' in get(f"{url}/metrics").data


def test_a_mistake_among_the_configs_checks_stops_no_page(small, tmp_path):
    (tmp_path / "nodeledger.toml").write_text('[[checks]]\nname = "cordond"\nthreshold = "3d"')
    with served(small, "--config", tmp_path / "nodeledger.toml") as url:
        assert [get(f"{url}/{path}").status for path in ("", "upgrades")] == [200, 200]


def test_an_address_of_the_timeline_with_a_node_leads_to_its_page(url):
    response = get(f"{url}/timeline?show=team%2Fprod&node=uid-a&at=2026-01-01&window=7d")
    assert response.headers["Location"] == "./clusters/team/prod/nodes/uid-a?window=7d&at=2026-01-01"


def test_it_works_under_a_proxys_prefix(visitor, url):
    missed = []

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            answer = get(url + self.path.removeprefix("/ops/nodes"))
            if not self.path.startswith("/ops/nodes/") or answer.status >= 400:
                missed.append(self.path)
            self.send_response(answer.status)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.data)

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        front = f"http://127.0.0.1:{proxy.server_port}/ops/nodes"
        visitor.open(f"{front}/timeline?find=a")
        assert visitor.page.url == f"{front}/clusters/team/prod/nodes/uid-a"
        visitor.follow(visitor.page.get_by_role("link", name="team/prod"))
        visitor.type("Find any node", "a")
        assert visitor.csv("nodes") == get_csv(f"{url}/nodes?seen=ever&csv=nodes")
        visitor.page.close()
        proxy.shutdown()
    assert missed == []
