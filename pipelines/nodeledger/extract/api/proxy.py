"""The environment's proxy for a server, by kubectl's rules. Python's libraries each read NO_PROXY in another way."""

import os
import re
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import SplitResult

_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):(\d*)")


def environment_proxy(server: SplitResult) -> str | None:
    host, port = server.hostname or "", server.port or (443 if server.scheme == "https" else 80)
    if is_loopback(host) or any(_covers(entry.strip(), host, port) for entry in _setting("no").lower().split(",")):
        return None
    return _setting(server.scheme) or None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _setting(name: str) -> str:
    return os.environ.get(f"{name.upper()}_PROXY") or os.environ.get(f"{name}_proxy", "")


def _covers(entry: str, host: str, port: int) -> bool:
    if entry == "*":
        return True
    if with_port := _WITH_PORT.fullmatch(entry):
        entry = with_port[1]
        if with_port[2] not in ("", str(port)):
            return False
    if address := _address(host):
        with suppress(ValueError):
            return address in ip_network(entry, strict=False) if "/" in entry else address == _address(entry)
        return False
    if entry.startswith((".", "*.")):
        return host.endswith(entry.removeprefix("*"))
    return bool(entry) and f".{host}".endswith(f".{entry}")


def _address(text: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        address = ip_address(text.strip("[]"))
        return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
    return None
