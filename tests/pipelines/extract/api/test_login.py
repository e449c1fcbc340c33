"""Whatever kubeconfig works with kubectl works here, or is refused by name."""

import base64
import json
import os
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from kubernetes.config import incluster_config

from nodeledger.config import Cluster
from nodeledger.extract.api.deadline import Deadline
from nodeledger.extract.api.login import Logins
from nodeledger.extract.api.targets import Target
from tests.support.apiserver import NODES, eventually, write_kubeconfig
from tests.support.faulty import TOKEN, page, take
from tests.support.nodes import node


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


@pytest.fixture
def admin(apiserver):
    apiserver.create(NODES, node("a"))
    return {"token": apiserver.tokens["admin"]}


def test_every_kind_of_login_reaches_a_real_server_and_leaves_the_kubeconfig_alone(apiserver, admin, tmp_path):
    certificate, key = apiserver.client_certificate()
    (tmp_path / "token").write_text(admin["token"] + "\n")
    status = {"clientCertificateData": certificate.read_text(), "clientKeyData": key.read_text()}
    (tmp_path / "issued").write_text(json.dumps({"apiVersion": "v1", "kind": "ExecCredential", "status": status}))
    users = {
        "token": admin,
        "token file with a newline": {"tokenFile": "token", "token": "stale"},
        "certificate files": {"client-certificate": str(certificate), "client-key": str(key)},
        "certificate data": {"client-certificate-data": encoded(certificate), "client-key-data": encoded(key)},
        "certificate from a command": {"exec": {"apiVersion": "v1", "command": "cat", "args": ["issued"]}},
        "impersonation": {**admin, "as": "someone", "as-groups": ["other", "system:masters"]},
    }
    before = apiserver.write_kubeconfig("k", users).read_bytes()
    assert {name: (a.error, names) for name, (a, names) in take("k").items()} == dict.fromkeys(users, (None, ["a"]))
    assert Path("k").read_bytes() == before


def test_impersonation_takes_the_other_users_rights(apiserver, admin):
    attempt, _ = take(apiserver.write_kubeconfig("k", {"c": {**admin, "as": "someone"}}))["c"]
    assert attempt.error_class == "forbidden"
    assert '"someone"' in attempt.error


def test_tls_is_checked_as_the_kubeconfig_says(apiserver, admin):
    authority = {"certificate-authority-data": encoded(apiserver.ca)}
    clusters = {
        "data": (authority, None),
        "right name": ({**authority, "tls-server-name": "kubernetes.default"}, None),
        "insecure": ({"insecure-skip-tls-verify": True}, None),
        "wrong name": ({**authority, "tls-server-name": "other"}, "tls"),
        "wrong authority": ({"certificate-authority": str(apiserver.folder / "signer.crt")}, "tls"),
        "no authority": ({}, "tls"),
        "not a certificate": ({"certificate-authority-data": "bm8="}, "tls"),
        "missing file": ({"certificate-authority": "missing"}, "config"),
        "both": ({**authority, "insecure-skip-tls-verify": True}, "config"),
    }
    write_kubeconfig("k", {name: ({"server": apiserver.url, **each}, admin) for name, (each, _) in clusters.items()})
    found = {name: attempt.error_class for name, (attempt, _) in take("k").items()}
    assert found == {name: expected for name, (_, expected) in clusters.items()}


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_proxy_url_is_used(apiserver, admin, scheme):
    greetings = []

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            near = self.request
            greetings.append(near.recv(4096))
            if scheme == "socks5":
                near.sendall(b"\5\0")
                near.recv(4096)
            near.sendall(b"\5\0\0\1" + bytes(6) if scheme == "socks5" else b"HTTP/1.1 200 OK\r\n\r\n")
            with socket.create_connection(("127.0.0.1", apiserver.port)) as far:
                while data := (ready := select.select([near, far], [], [])[0][0]).recv(65536):
                    (far if ready is near else near).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        address = f"{scheme}://me:pw@127.0.0.1:{proxy.server_address[1]}"
        taken = take(apiserver.write_kubeconfig("k", {"c": admin}, **{"proxy-url": address}))
        proxy.shutdown()
    assert taken["c"][1] == ["a"]
    assert len(greetings) == 1  # One connection serves every request.
    assert scheme == "socks5" or base64.b64encode(b"me:pw") in greetings[0]


def test_the_environments_proxy_and_plain_http_are_treated_as_kubectl_treats_them(monkeypatch):
    """Only the settings are worked out: nothing is sent."""
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.invalid")
    monkeypatch.setenv("NO_PROXY", "192.0.2.0/24")
    servers = ["https://far.invalid", "https://192.0.2.1", "https://127.0.0.1", "http://far.invalid"]
    files = (str(write_kubeconfig("k", {server: ({"server": server}, {"token": TOKEN}) for server in servers})),)
    found = [Logins().access(Target(each, each, files), Deadline(9, threading.Event())) for each in servers]
    assert [access.proxy for access in found[:3]] == ["http://proxy.invalid", None, None]
    assert ["Authorization" in access.headers for access in found] == [True, True, True, False]


def test_a_pod_logs_in_with_its_service_account(apiserver, admin, tmp_path, monkeypatch):
    clusters = {"here": Cluster(in_cluster=True)}
    assert "needs a pod" in take(clusters=clusters)["here"][0].error
    (tmp_path / "token").write_text(admin["token"])
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(apiserver.ca))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(apiserver.port))
    assert take(clusters=clusters)["here"][1] == ["a"]


def test_a_password_and_an_oidc_token_are_sent_and_oidc_is_never_refreshed(faulty):
    expired = "e30." + base64.urlsafe_b64encode(b'{"exp": 1}').decode().rstrip("=") + ".c2ln"
    faulty.add("oidc", page("a"), user={"auth-provider": {"name": "oidc", "config": {"id-token": expired}}})
    faulty.add("password", page("a"), user={"username": "me", "password": "pw"})
    take()
    sent = {request.cluster: request.headers["Authorization"] for request in faulty.requests}
    assert sent == {"oidc": f"Bearer {expired}", "password": "Basic bWU6cHc="}


@pytest.mark.parametrize(
    ("user", "cluster", "name"),
    [
        ({"auth-provider": {"name": "azure"}}, {}, 'auth-provider "azure"'),
        ({"tokenFile": "missing"}, {}, "missing"),
        ({"client-key-data": TOKEN[:-1]}, {}, "client-key-data"),
        ({"exec": {"command": "true"}}, {}, "apiVersion"),
        ({"exec": TOKEN}, {}, "wrong form"),
        ({}, {"server": None}, "no server"),
        ({}, {"server": "ftp://127.0.0.1"}, "http or https"),
        ({}, {"proxy-url": f"ftp://me:{TOKEN}@127.0.0.1"}, "proxy-url"),
    ],
)
def test_a_context_that_cannot_be_used_is_refused_by_name(faulty, user, cluster, name):
    faulty.add("c", page("a"), user=user, **cluster)
    attempt, _ = take()["c"]
    assert attempt.error_class == "config"
    assert name in attempt.error
    assert TOKEN[:-1] not in attempt.error


def test_kill_9_leaves_no_key_behind(apiserver, tmp_path):
    certificate, key = apiserver.client_certificate()
    user = {"client-certificate-data": encoded(certificate), "client-key-data": encoded(key)}
    (temporary := tmp_path / "tmp").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        apiserver.write_kubeconfig("k", {"c": user}, server=f"https://127.0.0.1:{silent.getsockname()[1]}")
        command = [sys.executable, "-c", "from nodeledger.cli import main; main()", "snapshot", "--kubeconfig=k"]
        with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(temporary)}) as process:
            try:
                eventually(lambda: select.select([silent], [], [], 0)[0])
            finally:
                process.kill()
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["k"]


def test_an_old_authority_with_no_key_identifiers_is_trusted(faulty):
    """As older EKS and GKE clusters have. Python's own default refuses it from 3.13 on."""
    Path("plain.cnf").write_text(
        "[req]\ndistinguished_name=name\n[name]\n[ca]\nbasicConstraints=CA:true\n[leaf]\nsubjectAltName=IP:127.0.0.1\n"
        "subjectKeyIdentifier=none\nauthorityKeyIdentifier=none\n"
    )
    new = "openssl req -x509 -config plain.cnf -newkey rsa:2048 -nodes -subj /CN={0} -extensions {0} -keyout {0}.key"
    for name, signer in (("ca", ""), ("leaf", "-CA ca.crt -CAkey ca.key")):
        subprocess.run(f"{new.format(name)} -out {name}.crt {signer}".split(), check=True, capture_output=True)
    strict = subprocess.run(["openssl", "verify", "-x509_strict", "-CAfile", "ca.crt", "leaf.crt"], capture_output=True)
    assert b"Missing Authority Key Identifier" in strict.stderr
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("leaf.crt", "leaf.key")
    faulty.socket = tls.wrap_socket(faulty.socket, server_side=True)
    faulty.add(
        "c", page("a"), server=f"https://127.0.0.1:{faulty.server_port}/c", **{"certificate-authority": "ca.crt"}
    )
    assert take()["c"][1] == ["a"]


def test_sixty_certificate_logins_side_by_side_never_read_a_partial_key(apiserver, admin):
    certificate, key = apiserver.client_certificate()

    def user(number):
        """Each differs, so that none is served from a cache."""
        padded = base64.b64encode(key.read_bytes() + b"\n" * number).decode()
        return {"client-certificate-data": encoded(certificate), "client-key-data": padded}

    taken = take(apiserver.write_kubeconfig("k", {f"c{number}": user(number) for number in range(60)}), timeout=120)
    assert [(attempt.error, names) for attempt, names in taken.values()] == [(None, ["a"])] * 60


BY_HAND = """\
apiVersion: v1
kind: Config
current-context: c
clusters:
- name: c
  cluster: &real
    server: {url}
    certificate-authority: {ca}
- name: merged
  cluster:
    <<: *real
contexts:
- name: c
  context: {{cluster: c, user: u}}
users:
- name: u
  user:
    token: "{token}"
"""


@pytest.mark.skipif(not shutil.which("kubectl"), reason="kubectl is not on PATH")
@pytest.mark.parametrize(
    "edit",
    [
        pytest.param(lambda text: text.replace("cluster: c,", "cluster: merged,"), id="merge key"),
        pytest.param(lambda text: f"---\n{text}---\n", id="ends with a document marker"),
        pytest.param(lambda text: f"{text}---\ncurrent-context: other\n", id="second document"),
        pytest.param(lambda text: f"current-context: other\n{text}", id="repeated key"),
        pytest.param(lambda text: "\ufeff" + text.replace("\n", "\r\n"), id="mark and CRLF"),
        pytest.param(lambda text: f"{text}    exec: null\n    as-user-extra: null\npreferences: {{}}\n", id="nulls"),
        pytest.param(lambda text: text.replace("\n    certificate", "/\n    certificate"), id="trailing slash"),
        pytest.param(lambda text: text.replace(": u", ": 2026-01-01"), id="a date for a name"),
    ],
)
def test_a_kubeconfig_edited_by_hand_works_as_it_does_in_kubectl(apiserver, admin, edit):
    Path("k").write_bytes(edit(BY_HAND.format(url=apiserver.url, ca=apiserver.ca, **admin)).encode())
    kubectl = ["kubectl", "--kubeconfig=k", "--cache-dir=cache", "get", "nodes", "-oname"]
    assert subprocess.check_output(kubectl, stdin=subprocess.DEVNULL) == b"node/a\n"
    assert take("k")["c"][1] == ["a"]
