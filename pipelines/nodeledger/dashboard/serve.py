"""Streamlit, set up to talk to its own pages and to nothing else."""

import ipaddress
import socket
import threading
import time
import webbrowser
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from streamlit import net_util
from streamlit.web import bootstrap

from nodeledger.errors import NodeledgerError

for _library in ("altair", "pandas"):  # Or the first visitor would wait for them, or find them missing.
    import_module(_library)

_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.disableDataExport": True,  # Streamlit's own CSV leaves formulas as they are.
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "global.developmentMode": False,
    "logger.hideWelcomeMessage": True,
    "logger.level": "warning",
    "runner.magicEnabled": False,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "theme.baseFontSize": 15,
    "theme.light.primaryColor": "#2f6fd0",
    "theme.dark.primaryColor": "#5b9bf0",
}


def check_address(host: str, port: int) -> str:
    """The dashboard's URL, if it can listen there."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise NodeledgerError(
            f"The dashboard cannot listen on {host}, port {port}: {error.strerror}. Try another --port or --host."
        ) from None
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def open_when_up(url: str, host: str, port: int) -> None:
    def wait() -> None:
        while True:
            time.sleep(0.2)
            with suppress(OSError), socket.create_connection((host, port)):
                break
        webbrowser.open(url)

    threading.Thread(target=wait, daemon=True).start()


def serve(warehouse: str, host: str, port: int) -> None:
    """Serve until SIGINT or SIGTERM."""
    # Streamlit asks a public service for this machine's address when a page of another origin connects, and no
    # setting stops it.
    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)
    options = _OPTIONS | {"server.address": host, "server.port": port}
    if is_loopback(host):  # Otherwise any web page could reach it through a name that it points at loopback.
        options["server.allowedHosts"] = ["localhost", "127.0.0.1", host]
    bootstrap.load_config_options(options)
    bootstrap.run(str(Path(__file__).with_name("app.py")), False, [warehouse], options)
