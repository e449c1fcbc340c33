"""A real kube-controller-manager and kube-scheduler beside an API server. The test plays the kubelets."""

import threading

import pytest

from nodeledger.times import now, rfc3339
from tests.support.apiserver import NODES, eventually
from tests.support.nodes import node

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
_CONTROLLERS = ("node-lifecycle", "taint-eviction", "serviceaccount", "deployment", "replicaset", "resourceclaim")


class Kubelets:
    """Each node that `runs` renews its lease, until it is told to `fall_silent`."""

    def __init__(self, server):
        self.server, self._running, self._stop = server, set(), threading.Event()
        self._thread = threading.Thread(target=self._renew)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def register(self, name, **fields):
        """As a kubelet does, before its network is up."""
        document = node(name, conditions=[_ready("False")], info={"systemUUID": f"uuid-{name}"}, **fields)
        del document["metadata"]["uid"]
        # The controller ignores every renewal of a lease that it first saw without a time.
        self.server.create(LEASES, {"metadata": {"name": name}, "spec": {"holderIdentity": name, **_renewed()}})
        self._running.add(name)
        self.server.create(NODES, document)

    def run(self, name):
        self._running.add(name)
        self.server.patch(f"{NODES}/{name}/status", {"status": {"conditions": [_ready("True")]}})

    def fall_silent(self, *names):
        """Wait until the controller has marked and tainted them."""
        self._running -= set(names)
        for name in names:
            eventually(lambda name=name: ("node.kubernetes.io/unreachable", "NoExecute") in self.taints(name), 90)

    def taints(self, name):
        return [(each["key"], each["effect"]) for each in self.server.get(f"{NODES}/{name}")["spec"].get("taints", [])]

    def ready_since(self, name):
        conditions = self.server.get(f"{NODES}/{name}")["status"]["conditions"]
        return next(each["lastTransitionTime"] for each in conditions if each["type"] == "Ready")

    def _renew(self):
        while not self._stop.wait(0.5):
            for name in list(self._running):
                self.server.patch(f"{LEASES}/{name}", {"spec": _renewed()})


def _renewed():
    return {"renewTime": now().strftime("%FT%T.%fZ")}


def _ready(status):
    time, reason = rfc3339(now().replace(microsecond=0)), "KubeletReady" if status == "True" else "KubeletNotReady"
    return {"type": "Ready", "status": status, "reason": reason, "lastHeartbeatTime": time, "lastTransitionTime": time}


@pytest.fixture
def kubelets(own_apiserver):
    common = (f"--kubeconfig={own_apiserver.kubeconfig}", "--secure-port=0", "--leader-elect=false")
    own_apiserver.spawn(
        "kube-controller-manager",
        *common,
        f"--controllers={','.join(f'{name}-controller' for name in _CONTROLLERS)}",
        "--node-monitor-period=1s",
        "--node-monitor-grace-period=10s",
        "--node-eviction-rate=10",
        "--unhealthy-zone-threshold=0.99",
    )
    own_apiserver.spawn("kube-scheduler", *common)
    with Kubelets(own_apiserver) as played:
        yield played
