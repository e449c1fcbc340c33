"""A real, empty kube-apiserver with its etcd, on loopback.

In tests, `apiserver` is one server for the session, emptied of nodes and runtime classes before each test, and
`own_apiserver` is one that a test may restart or reconfigure. Anywhere else: `with ApiServer(folder) as server`.
"""

import json
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import urllib3

PROGRAMS = ("kube-apiserver", "etcd", "openssl")
NODES = "/api/v1/nodes"
RUNTIME_CLASSES = "/apis/node.k8s.io/v1/runtimeclasses"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
RBAC = "/apis/rbac.authorization.k8s.io/v1"


def eventually(check, seconds=30):
    """Wait until `check` returns something true, and return that."""
    end = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < end, f"still not true after {seconds} s: {check}"
        time.sleep(0.05)
    return result


class ApiServer:
    """`kubeconfig` has two contexts: "admin" may do anything, and "nobody" is logged in with no rights.

    "reader" is a third user, with no context there, for tests to `grant` rights to.
    """

    def __init__(self, folder, *flags):
        self.folder, self.flags = Path(folder), flags
        self.tokens = {user: secrets.token_hex(16) for user in ("admin", "nobody", "reader")}
        self.ca = self.folder / "certs" / "apiserver.crt"
        self.kubeconfig = self.folder / "kubeconfig"
        self._processes = {}

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        # One pair signs service account tokens and client certificates.
        self._openssl("req -x509 -newkey rsa:2048 -nodes -subj /CN=clients -keyout signer.key -out signer.crt")
        (self.folder / "tokens.csv").write_text(
            "".join(f"{t},{u},{u}{',system:masters' * (u == 'admin')}\n" for u, t in self.tokens.items())
        )
        with ExitStack() as held:
            sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
            self.port, client, peer = (each.getsockname()[1] for each in sockets)
        self.url, self._etcd = f"https://127.0.0.1:{self.port}", f"http://127.0.0.1:{client}"
        peer_url = f"http://127.0.0.1:{peer}"
        try:
            self.spawn(
                "etcd",
                "--data-dir=etcd",
                "--unsafe-no-fsync",
                f"--listen-client-urls={self._etcd}",
                f"--advertise-client-urls={self._etcd}",
                f"--listen-peer-urls={peer_url}",
                f"--initial-advertise-peer-urls={peer_url}",
                f"--initial-cluster=default={peer_url}",
            )
            self.start()
        except BaseException:
            self.__exit__()
            raise
        self.write_kubeconfig(self.kubeconfig, {user: {"token": self.tokens[user]} for user in ("admin", "nobody")})
        return self

    def __exit__(self, *_):
        for program in list(self._processes):
            self.stop(program)

    def start(self):
        """Start kube-apiserver, or start it again after `stop`, with the same port and data."""
        self.spawn(
            "kube-apiserver",
            f"--etcd-servers={self._etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--cert-dir=certs",
            "--client-ca-file=signer.crt",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://127.0.0.1",
            "--service-account-key-file=signer.key",
            "--service-account-signing-key-file=signer.key",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--endpoint-reconciler-type=none",
            "--disable-admission-plugins=TaintNodesByCondition",
            *self.flags,
        )
        self._pool = urllib3.PoolManager(ca_certs=str(self.ca), retries=False, timeout=60, maxsize=8)
        eventually(self._is_ready, 120)

    def stop(self, program="kube-apiserver"):
        process = self._processes.pop(program)
        process.kill()
        process.wait()

    def write_kubeconfig(self, path, users, **cluster):
        """A context for each of `users`, which maps its name to a kubeconfig's `user`. The first is current."""
        cluster = {"server": self.url, "certificate-authority": str(self.ca), **cluster}
        return write_kubeconfig(path, {name: (cluster, user) for name, user in users.items()})

    def request(self, method, path, body=None, content_type="application/json"):
        """Send a request as the admin, and return the reply's JSON. Anything but success is an error."""
        reply = self._send(method, path, body, content_type)
        assert reply.status < 300, f"{method} {path}: {reply.status} {reply.data.decode()}"
        return reply.json()

    def get(self, path):
        return self.request("GET", path)

    def create(self, path, document):
        return self.request("POST", path, document)

    def replace(self, path, document):
        return self.request("PUT", path, document)

    def patch(self, path, changes):
        return self.request("PATCH", path, changes, "application/merge-patch+json")

    def apply(self, path, document):
        return self.request("PATCH", f"{path}?fieldManager=tests&force=true", document, "application/apply-patch+yaml")

    def delete(self, path):
        """Delete an object, or a whole collection."""
        return self.request("DELETE", path)

    def define(self, kind, *, namespaced=False, version=None):
        """Serve one of `tables.KINDS` as a custom resource with any content, and return its collection's path."""
        version = version or kind.versions[0]
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": kind.group,
            "scope": "Namespaced" if namespaced else "Cluster",
            "names": {"kind": kind.api_kind, "plural": kind.plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        }
        self.create(CRDS, {"metadata": {"name": f"{kind.plural}.{kind.group}"}, "spec": spec})
        path = f"/apis/{kind.group}/{version}/{'namespaces/default/' * namespaced}{kind.plural}"
        eventually(lambda: self._send("GET", path).status == 200)
        return path

    def grant(self, user, *rules):
        """Replace a user's rights with these RBAC rules, and wait until the first is in force."""
        role = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": user}}
        self.apply(f"{RBAC}/clusterroles/{user}", {**role, "kind": "ClusterRole", "rules": rules})
        binding = {"roleRef": {"kind": "ClusterRole", "name": user}, "subjects": [{"kind": "User", "name": user}]}
        self.apply(f"{RBAC}/clusterrolebindings/{user}", {**role, "kind": "ClusterRoleBinding", **binding})
        asked = {"group": rules[0]["apiGroups"][0], "resource": rules[0]["resources"][0], "verb": rules[0]["verbs"][0]}
        review = {"spec": {"user": user, "resourceAttributes": asked}}
        eventually(
            lambda: self.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"]
        )

    def client_certificate(self):
        """The paths of a certificate and key that log in as an admin."""
        self._openssl("req -newkey rsa:2048 -nodes -subj /CN=admin/O=system:masters -keyout client.key -out client.csr")
        self._openssl("x509 -req -in client.csr -CA signer.crt -CAkey signer.key -set_serial 1 -out client.crt")
        return self.folder / "client.crt", self.folder / "client.key"

    def _send(self, method, path, body=None, content_type="application/json"):
        headers = {"Authorization": f"Bearer {self.tokens['admin']}", "Content-Type": content_type}
        content = json.dumps(body).encode() if isinstance(body, dict) else body
        return self._pool.request(method, self.url + path, body=content, headers=headers)

    def _is_ready(self):
        for program, process in self._processes.items():
            assert process.poll() is None, (self.folder / f"{program}.log").read_text()[-2000:]
        with suppress(urllib3.exceptions.HTTPError):
            return all(self._send("GET", path).status == 200 for path in ("/readyz", "/api/v1/namespaces/default"))

    def spawn(self, program, *flags):
        with (self.folder / f"{program}.log").open("ab") as log:
            self._processes[program] = subprocess.Popen([program, *flags], cwd=self.folder, stdout=log, stderr=log)

    def _openssl(self, arguments):
        subprocess.run(["openssl", *arguments.split()], cwd=self.folder, check=True, capture_output=True)


def write_kubeconfig(path, contexts):
    """`contexts` maps each name to a kubeconfig's (cluster, user). The first is current."""
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": next(iter(contexts)),
        "clusters": [{"name": name, "cluster": cluster} for name, (cluster, _) in contexts.items()],
        "users": [{"name": name, "user": user} for name, (_, user) in contexts.items()],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}} for name in contexts],
    }
    Path(path).write_text(json.dumps(document, indent=1))
    return Path(path)


def _started(tmp_path_factory):
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        pytest.skip(f"{', '.join(missing)} not on PATH: install conda-forge's kubernetes-server and etcd")
    with ApiServer(tmp_path_factory.mktemp("apiserver")) as server:
        yield server


@pytest.fixture(scope="session")
def _shared_apiserver(tmp_path_factory):
    yield from _started(tmp_path_factory)


@pytest.fixture
def apiserver(_shared_apiserver):
    for collection in (NODES, RUNTIME_CLASSES):
        _shared_apiserver.delete(collection)
    return _shared_apiserver


@pytest.fixture
def own_apiserver(tmp_path_factory):
    yield from _started(tmp_path_factory)
