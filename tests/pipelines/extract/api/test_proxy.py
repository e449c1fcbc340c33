"""Only the settings are worked out: nothing is sent."""

from urllib.parse import urlsplit

import pytest

from nodeledger.extract.api.proxy import environment_proxy

PROXY = "http://proxy.invalid"


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("", ["localhost", "127.0.0.2", "[::1]"], ["example.com"]),
        ("a.invalid, *", ["example.com", "192.0.2.1"], []),
        ("example.com", ["example.com", "a.b.example.com:6443"], ["badexample.com", "example.com.invalid"]),
        ("*.example.com", ["a.example.com"], ["example.com", "badexample.com"]),
        (" .Example.COM ,", ["A.example.com"], ["example.com"]),
        ("example.com:443", ["example.com", "a.example.com:443"], ["example.com:6443"]),
        ("*.example.com:6443", ["a.example.com:6443"], ["a.example.com"]),
        ("192.0.2.1:6443", ["192.0.2.1:6443"], ["192.0.2.1", "192.0.2.11:6443"]),
        ("192.0.2.9/24", ["192.0.2.1:6443", "[::ffff:192.0.2.1]"], ["198.51.100.1", "[2001:db8::1]"]),
        ("2001:db8:0::1", ["[2001:db8::1]:6443"], ["[2001:db8::2]"]),
        ("[2001:db8::1]:6443", ["[2001:db8::1]:6443"], ["[2001:db8::1]"]),
        ("2001:db8::/48", ["[2001:db8::7]"], ["[2001:db8:1::7]", "192.0.2.1"]),
        (".2.1,:443,x/y,[", [], ["192.0.2.1", "example.com"]),
    ],
)
def test_no_proxy_is_read_as_kubectl_reads_it(monkeypatch, no_proxy, direct, proxied):
    monkeypatch.setenv("https_proxy", "http://lower-case.invalid")
    monkeypatch.setenv("HTTPS_PROXY", PROXY)
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    found = {host: environment_proxy(urlsplit(f"https://{host}")) for host in direct + proxied}
    assert found == dict.fromkeys(direct) | dict.fromkeys(proxied, PROXY)
