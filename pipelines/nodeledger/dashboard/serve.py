"""Listening, and serving until stopped."""

import ipaddress
import socket
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec

import uvicorn

from nodeledger.config import Config
from nodeledger.dashboard.app import create_app
from nodeledger.errors import NodeledgerError
from nodeledger.warehouse.location import Warehouse


def listen(host: str, port: int) -> socket.socket:
    """From here on a browser's request waits, and is not refused."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise NodeledgerError(
            f"The dashboard cannot listen on {host}, port {port}: {error.strerror}. Try another --port or --host."
        ) from None


def in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def serve(
    warehouse: Warehouse, config: Config, listener: socket.socket, host: str, allowed_hosts: Sequence[str] = ()
) -> None:
    """Serve until SIGINT or SIGTERM."""
    # On loopback, any web page could otherwise reach it through a name of its own that it points here.
    is_checked = is_loopback(listener) or allowed_hosts
    hosts = ["localhost", "127.0.0.1", "[::1]", in_url(host), *allowed_hosts] if is_checked else ["*"]
    # Altair fails on either of these while another thread is importing it, as pyarrow and SciPy do when first used.
    for name in filter(find_spec, ("numpy", "pandas")):
        import_module(name)
    app = create_app(warehouse, config, hosts)
    settings = uvicorn.Config(app, log_level="warning", server_header=False, ws="none", timeout_graceful_shutdown=5)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(settings).run([listener])
