"""Whole snapshots: of a real API server beside kubectl, and of many simulated clusters."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import msgspec

from benchmarks.fleet import Fleet
from benchmarks.measure import NODELEDGER, Cost, check_warehouse, judge, run, show, typical
from nodeledger.demo.server import SimulatedFleet
from tests.support.apiserver import NODES, PROGRAMS, ApiServer


def beside_kubectl(folder: Path) -> None:
    if missing := [program for program in (*PROGRAMS, "kubectl") if not shutil.which(program)]:
        return show("snapshot of a real API server", f"not run: {', '.join(missing)} not on PATH")
    fleet, warehouse, ours, theirs, bare = Fleet(5_000), folder / "warehouse", [], [], []
    with ApiServer(folder / "server") as server, ThreadPoolExecutor(4) as pool:
        present: dict[str, object] = {}
        for hour in range(6):
            nodes = {node["metadata"]["name"]: node for node in fleet.nodes(hour)}
            for node in nodes.values():
                del node["metadata"]["resourceVersion"], node["metadata"]["uid"]
            list(pool.map(server.delete, (f"{NODES}/{name}" for name in present.keys() - nodes.keys())))
            list(pool.map(partial(server.create, NODES), (nodes[name] for name in nodes.keys() - present.keys())))
            for name, node in nodes.items():
                if present.get(name, node["status"]["images"]) != node["status"]["images"]:
                    server.replace(f"{NODES}/{name}/status", node)
            present = {name: node["status"]["images"] for name, node in nodes.items()}
            login = ("--kubeconfig", server.kubeconfig)
            ours.append(run(*NODELEDGER, "snapshot", *login, "--warehouse", warehouse))
            theirs.append(run("kubectl", *login, "--cache-dir", folder / "cache", "get", "nodes", "-o", "json"))
            bare.append(run("kubectl", *login, "get", "--raw", NODES))
    check_warehouse(warehouse, "select count(*), count(valid_to) from nodes_history", (5_250, 250))
    show("first snapshot of a real API server, 5,000 nodes", ours[0])
    show("next snapshot of it", f"{typical(ours[1:])}; kubectl {typical(theirs[1:])}")
    show("the bare download, with kubectl get --raw", typical(bare[1:]))
    judge("times as long as that", typical(ours[1:]).seconds / typical(bare[1:]).seconds, most=1.5)
    return judge("times as fast as kubectl", typical(theirs[1:]).seconds / typical(ours[1:]).seconds, least=2.5)


def slow_clusters(folder: Path) -> None:
    one, many = (typical(_snapshots(folder, count, size=10, hours=6, latency=0.1)[1:]) for count in (1, 200))
    show("1 cluster of 10 nodes that answers after 100 ms", one)
    show("200 such clusters", many)
    judge("times as long", many.seconds / one.seconds, most=4)


def fleet_by_hour(
    folder: Path, count: int, *, size: int, hours: int, latency: float = 0
) -> Iterator[tuple[object, ...]]:
    """The arguments that snapshot the clusters. This process serves them, so they take their share of the cores."""
    clusters: dict[str, list[bytes]] = {f"cluster-{number}": [] for number in range(count)}
    with SimulatedFleet(clusters, latency=latency) as simulated:
        kubeconfig = simulated.write_kubeconfig(folder / "kubeconfig")
        for hour in range(hours):
            for number, name in enumerate(clusters):
                # Each starts at another hour, so that 1% of all nodes are replaced however small the clusters are.
                clusters[name] = list(map(msgspec.json.encode, Fleet(size, name).nodes(hour - number)))
            yield "snapshot", "--all-contexts", "--kubeconfig", kubeconfig


def _snapshots(folder: Path, count: int, *, size: int, hours: int, latency: float) -> list[Cost]:
    warehouse, commands = (
        folder / f"warehouse-{count}",
        fleet_by_hour(folder, count, size=size, hours=hours, latency=latency),
    )
    costs = [run(*NODELEDGER, *command, "--warehouse", warehouse) for command in commands]
    query = "select (select count(*) from nodes), count(*) from snapshots where kind = 'Node' and status = 'ok'"
    check_warehouse(warehouse, query, (count * size, count * hours))
    return costs
