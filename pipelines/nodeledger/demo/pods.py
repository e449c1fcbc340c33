"""What runs on the demo's machines, and what they cost."""

from functools import lru_cache

from nodeledger.demo.documents import seed_of, uid
from nodeledger.demo.machines import Machine, Site, chance, digest
from nodeledger.demo.platforms import identify
from nodeledger.kind import Json

PRICES = """\
# Made up for the demo. The data centre and the stores have no price, so their cost is unknown.
instance_type,capacity_type,price,currency
m6i.large,,0.10,USD
m6i.2xlarge,,0.40,USD
r6i.4xlarge,,1.00,USD
c6i.2xlarge,,0.36,USD
c6i.2xlarge,spot,0.15,USD
e2-standard-4,spot,0.05,USD
e2-standard-8,,0.27,USD
e2-standard-16,,0.54,USD
a2-highgpu-4g,,14.70,USD
g2-standard-8,spot,0.34,USD
Standard_D4ds_v5,,0.27,USD
Standard_E8ds_v5,,0.69,USD
Standard_F8s_v2,,0.39,USD
"""
_OWNERS = {"postgresql": "ledger", "opensearch": "search", "controller": "ingress-nginx", "etcd": "kube-system"}
"""The namespaces of the apps whose image does not name one."""
_TEAMS = {name: name for name in ("shop", "payments", "ml", "search", "platform")}
_TEAMS |= {"ledger": "payments", "ingress-nginx": "platform", "kube-system": "platform"}
_COST_CENTRES = {"shop": "retail", "search": "retail", "payments": "finance", "ml": "research", "platform": "it"}


def namespaces_of(site: Site) -> list[Json]:
    names = {"kube-system", *(_namespace(app) for pool in site.pools for app in pool.apps if "/cuda:" not in app)}
    return [
        {
            "metadata": {
                "name": name,
                "uid": uid(site.name, name),
                "labels": {"cost-centre": _COST_CENTRES[_TEAMS[name]]},
            }
        }
        for name in sorted(names)
    ]


def _namespace(app: str) -> str:
    *_, folder, name = app.partition(":")[0].split("/")
    return _OWNERS.get(name, folder)


@lru_cache(maxsize=512)
def pods_on(machine: Machine) -> tuple[Json, ...]:
    """A log collector, and one pod for each of the pool's apps unless the machine is drained or has lost its GPUs."""
    pool, seed = machine.pool, seed_of(machine)
    node = identify(machine, seed).name

    def pod(namespace: str, kind: str, workload: str, image: str, cpus: float, gib: float, gpus: int = 0) -> Json:
        own = digest(seed, machine.rebooted, image)
        template = digest(image)[:10]
        owner = f"{workload}-{template}" if kind == "ReplicaSet" else workload
        asked = {"cpu": f"{cpus * 1000:.0f}m", "memory": f"{gib * 1024:.0f}Mi"}
        limits = {"nvidia.com/gpu": str(gpus)} if gpus else {}
        metadata = {
            "name": f"{owner}-{own[:5]}",
            "namespace": namespace,
            "uid": uid(own),
            "labels": {"team": _TEAMS[namespace]} | ({"pod-template-hash": template} if kind == "ReplicaSet" else {}),
            "ownerReferences": [{"kind": kind, "name": owner, "controller": True}],
        }
        container = {"name": workload, "image": image, "resources": {"requests": asked | limits, "limits": limits}}
        spec, status = {"nodeName": node, "containers": [container]}, {"phase": "Running", "qosClass": "Burstable"}
        return {"metadata": metadata, "spec": spec, "status": status}

    found = [pod("kube-system", "DaemonSet", "log-collector", "registry.example.com/platform/logs:3.1", 0.1, 0.2)]
    is_serving = machine.cordoned_since is None and machine.has_gpu_driver
    apps = [app for app in pool.apps if "/cuda:" not in app] if is_serving else []
    for app in apps:
        name = app.partition(":")[0].rpartition("/")[2]
        # Each app asks for its own share of a machine, so that some pools are full and some are mostly idle.
        cpus, gib = (size * (0.3 + 0.5 * chance(name, size)) / len(apps) for size in (pool.cpus, pool.memory_gib))
        kind = "StatefulSet" if pool.has_volumes and name != "controller" else "ReplicaSet"
        found.append(pod(_namespace(app), kind, name, app.format(release=machine.release), cpus, gib, pool.gpus))
    return tuple(found if pool.platform != "fargate" else found[1:])
