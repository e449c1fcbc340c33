"""Every spelling of an image finds it, and the images that pods run count."""

from urllib.parse import urlencode

import pytest

import nodeledger
from nodeledger.config import Config
from nodeledger.maintain.prune import prune
from tests.support.browser import browser, get_csv, served, visitor
from tests.support.nodes import hour, load, node, put
from tests.support.pods import pod, put_pods
from tests.support.views import stamp

__all__ = ["browser", "visitor"]
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::nodeledger.errors.IncompleteAnswerWarning")]
SETTINGS = {"stale_after": "3650d"}
A, B, C = (f"sha256:{letter * 64}" for letter in "abc")
REDIS = "docker.io/library/redis"
SPELLINGS = {
    "short": ["redis:6.0.1", f"redis@{A}"],
    "full": [f"{REDIS}:6.0.1", f"{REDIS}@{A}"],
    "index": [f"index.docker.io/library/redis:6.0.1@{A}"],
    "no-library": ["docker.io/redis:6.0.1", f"docker.io/redis@{A}"],
    "tag-only": ["redis:6.0.1"],
    "digest-only": [f"{REDIS}@{A}"],
    "rebuilt": ["redis:6.0.1", f"redis@{B}"],
    "newer": ["redis:7.2", f"redis@{B}"],
    "port": ["r.example:5000/team/app:1.2"],
}
OF_A = {"short", "full", "index", "no-library", "digest-only"}
EVERY_REDIS = set(SPELLINGS) - {"port"}
PAUSE = ["pause:3.10"]
SECOND = 1 / 3600


def holding(name, *entries, **more):
    return node(name, images=[{"names": names} for names in entries], **more)


def running(on, image, name="p"):
    return pod(f"{name}-{on}", on, image=image)


def record(w):
    put(w, "spellings", 0, [holding(name, names) for name, names in SPELLINGS.items()])
    for at in range(4):
        nodes = [
            holding("unlisted", *([f"big:{number}"] for number in range(50))),
            holding("evicted", ["redis:6.0.1"] if at < 2 else PAUSE, labels={"tick": str(at)}),
            holding("pinned", [f"{REDIS}@{B}"]),
            holding("aliased", [f"{REDIS}:7.2", f"{REDIS}:latest", f"{REDIS}@{C}"]),
            holding("untagged", PAUSE),
            holding("reused", PAUSE, uid="first" if at < 2 else "second"),
        ]
        pods = [
            *(running("unlisted", "redis:6.0.1", name) for name in "pq" if at in (1, 2)),
            running("evicted", f"{REDIS}:6.0.1"),
            running("pinned", f"redis:7.2@{B}"),
            running("aliased", "redis"),
            running("aliased", f"redis@{C}", "q"),
            running("untagged", "redis"),
            *([running("reused", "redis:6.0.1")] if at < 2 else []),
        ]
        put(w, "pods", at, nodes)
        put_pods(w, "pods", at, pods)


@pytest.fixture(scope="module")
def url(recorded):
    with served(recorded) as address:
        yield address


def exposed(warehouse, columns, **options):
    options = {"component": "image", "match": "redis", "affected": "<7"} | options
    return nodeledger.report("exposure", warehouse, **options).select(columns).fetchall()


@pytest.mark.parametrize(
    ("search", "holders"),
    [
        ("redis", EVERY_REDIS),
        ("library/redis", EVERY_REDIS),
        ("docker.io/redis", EVERY_REDIS),
        ("Docker.io/library/Redis", EVERY_REDIS),
        ("index.docker.io/redis", EVERY_REDIS),
        ("registry-1.docker.io/library/redis:6.0.1", EVERY_REDIS - {"newer"}),
        ("docker.io/*/redis:[56].*", EVERY_REDIS - {"newer"}),
        (":7.2", {"newer"}),
        (f"redis:6.0.1@{A}", OF_A | {"tag-only"}),
        (f"redis:6.0@{A}", OF_A),
        (f"docker-pullable://redis@{A}", OF_A | {"tag-only"}),
        (f"mirror.example/cache:1@{A}", OF_A),
        (A, OF_A),
        (A[:19], OF_A),
        ("r.example:5000", {"port"}),
        (f"r.example:5000/team/app:1.2@{C}", {"port"}),
        ("r.example:5001/team/app", set()),
        ("quay.io/redis", set()),
        ("registry", set()),
    ],
)
def test_both_reports_and_the_dashboard_find_the_same_nodes(recorded, url, search, holders):
    chosen = {"cluster": "spellings", "match": search}
    assert {name for (name,) in exposed(recorded, "node_name", affected=">=0", **chosen)} == holders
    counts = nodeledger.report("images", recorded, **chosen).select("nodes").fetchall()
    assert sum(count for (count,) in counts) == len(holders)
    listed = get_csv(f"{url}/nodes?{urlencode({'cluster': 'spellings', 'image': search, 'csv': 'nodes'})}")
    assert {row["node_name"] for row in listed} == holders


def test_the_spellings_of_docker_hub_are_one_repository(recorded, url):
    found = nodeledger.report("images", recorded, cluster="spellings", match="redis")
    rows = found.select("repository, version, nodes").fetchall()
    assert rows == [(REDIS, "6.0.1", 6), (REDIS, "7.2", 1), (REDIS, A, 1)]
    assert len(get_csv(f"{url}/nodes?cluster=spellings&repository=redis&version=6.0.1&csv=nodes")) == 6


def test_an_image_that_only_may_be_the_one_is_not_certain(recorded):
    found = dict(exposed(recorded, "node_name, is_certain", cluster="spellings", match=f"redis@{A}"))
    assert (found["short"], found["tag-only"]) == (True, False)


def test_a_pods_image_counts_while_it_ran_on_that_node(recorded):
    assert exposed(recorded, "node_uid, version, started_at, ended_at, is_certain", cluster="pods") == [
        ("uid-evicted", "6.0.1", hour(0), None, True),
        ("first", "6.0.1", hour(0), hour(2), True),
        ("uid-unlisted", "6.0.1", hour(1), hour(3), True),
        ("uid-untagged", "latest", hour(0), None, False),
    ]


@pytest.mark.parametrize(("at", "nodes", "capped"), [(0, 2, 0), (1, 3, 1), (2, 2, 1), (3, 1, 0)])
def test_a_node_counts_once_for_its_list_and_its_pods(recorded, at, nodes, capped):
    found = nodeledger.report("images", recorded, cluster="pods", match="redis", at=hour(at))
    assert found.select("version, nodes, with_capped_list").fetchall() == [
        ("6.0.1", nodes, capped),
        ("7.2", 2, 0),
        ("latest", 2, 0),
    ]


def test_the_dashboard_leads_from_a_search_to_the_nodes(visitor, url):
    visitor.open(f"{url}/upgrades?cluster=pods&software=image")
    visitor.type("Version or name contains", f"index.docker.io/library/redis:6.0.1@{A}")
    assert visitor.table("images") == [[REDIS, "6.0.1", "pods", "1", "0"]]
    visitor.follow(visitor.link("images", "1"))
    assert [row[0] for row in visitor.table("nodes")] == ["evicted"]


def test_pods_that_were_listed_just_after_the_last_nodes_count(cli, warehouse):
    put(warehouse, "c", 0, [holding("a", PAUSE)])
    put_pods(warehouse, "c", SECOND, [running("a", "redis:6.0.1")])
    load(warehouse)
    assert exposed(warehouse, "node_name, ongoing, is_certain") == [("a", True, True)]
    assert cli("report", "images", "--match", REDIS, "--fail-if-rows").exit_code == 1


def test_the_last_known_pods_are_not_certain_once_pods_are_no_longer_collected(cli, warehouse):
    for at in range(4):
        put(warehouse, "c", at, [holding("a", PAUSE)])
        if at < 2:
            put_pods(warehouse, "c", at, [running("a", "redis:6.0.1")])
    load(warehouse)
    assert exposed(warehouse, "date_trunc('second', started_at), ongoing, is_certain") == [
        (hour(0), False, True),
        (hour(1), True, False),
    ]
    assert "pods are unknown" in cli("report", "images").stderr
    assert "pods are unknown" not in cli("report", "images", "--at", stamp(1)).stderr


def test_pruned_pods_leave_the_lists_to_answer(cli, warehouse):
    for at in range(4):
        put(warehouse, "c", at, [holding("a", PAUSE)])
        put_pods(warehouse, "c", at, [running("a", f"web:{at}")])
    load(warehouse, Config(**SETTINGS))
    prune(warehouse, hour(2), ["pods"])
    result = cli("report", "images", "--match", "redis", "--at", stamp(1), "--fail-if-rows")
    assert (result.exit_code, f"pods was pruned before {stamp(2)}" in result.stderr) == (0, True)
