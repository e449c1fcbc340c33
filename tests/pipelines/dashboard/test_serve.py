import socket
import sys

import pytest

import nodeledger.dashboard


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = cli("dashboard", "--port", port)
    assert result.exit_code == 1
    assert f"cannot listen on 127.0.0.1, port {port}" in result.stderr


@pytest.mark.parametrize("library", ["streamlit", "altair"])
def test_a_missing_extra_is_named(cli, monkeypatch, library):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, "nodeledger.dashboard.serve", raising=False)
    monkeypatch.delattr(nodeledger.dashboard, "serve", raising=False)
    result = cli("dashboard")
    assert result.exit_code == 1
    assert "Install nodeledger[dashboard]" in result.stderr


def test_it_listens_on_loopback_and_sends_no_usage_statistics(cli, monkeypatch):
    from streamlit import config
    from streamlit.web import bootstrap

    monkeypatch.setenv("STREAMLIT_BROWSER_GATHER_USAGE_STATS", "true")
    monkeypatch.setattr(bootstrap, "run", lambda *arguments: None)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    assert cli("dashboard", "--port", port).exit_code == 0
    assert (config.get_option("server.address"), config.get_option("browser.gatherUsageStats")) == ("127.0.0.1", False)
