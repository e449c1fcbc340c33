import gzip
import json
import os
import threading

import pytest
import yaml

from nodeledger.extract.files import content, yaml_text
from nodeledger.extract.files.path import read_path
from nodeledger.extract.files.refusals import Refused
from tests.support.nodes import hour
from tests.support.saved import as_yaml, beating, custom, listed, read, save

NODES = [beating("a", 1, annotations={"owner": "Zoë 🚀", "script": "one\ntwo\n"}), beating("b", 2)]
JSON = json.dumps(listed(*NODES), indent=4, ensure_ascii=False) + "\n"
YAML = as_yaml(listed(*NODES))
SERVICE = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "p", "namespace": "default"}, "status": "odd"}
LOGS = "==== START logs for container c of pod default/p ====\n{ not json\n==== END logs ====\n"

FORMS = {
    "kubectl json": JSON,
    "kubectl yaml": YAML,
    "utf-8 with a mark": JSON.encode("utf-8-sig"),
    "powershell json": JSON.replace("\n", "\r\n").encode("utf-16"),
    "powershell yaml": YAML.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian with no mark": JSON.encode("utf-16-be"),
    "crlf yaml": YAML.replace("\n", "\r\n"),
    "gzip": gzip.compress(JSON.encode()),
    "gzip of utf-16 yaml": gzip.compress(YAML.encode("utf-16")),
    "jq": "\n".join(json.dumps(one, indent=2) for one in NODES),
    "jq -c": "\n".join(map(json.dumps, NODES)) + "\n",
    "jq -s of a list": [listed(*NODES)],
    "bare array": NODES,
    "bare yaml array": as_yaml(NODES),
    "multi-document yaml": "# saved by hand\n---\n" + as_yaml(*NODES) + "---\n",
    "json documents between dashes": "\n---\n".join(map(json.dumps, NODES)),
    "other kinds mixed in": listed(SERVICE, NODES[0], custom("longhorn.io/v1beta2", "Node", "a"), NODES[1]),
    "one list per pool": json.dumps(listed(NODES[0])) + json.dumps(listed(NODES[1])),
    "a node named twice": listed(*NODES, NODES[0]),
    "cluster-info dump on stdout": JSON + json.dumps({"kind": "ServiceList", "items": [SERVICE]}) + "\n" + LOGS,
    "cluster-info dump in yaml": YAML + "---\n" + as_yaml({"kind": "ServiceList", "items": []}) + LOGS,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(form):
    path = save("nodes.txt", FORMS[form])
    assert read(path) == {"Node": NODES}
    assert read_path(path).taken_at == hour(2)


@pytest.mark.parametrize("form", ["kubectl json", "kubectl yaml", "gzip of utf-16 yaml", "cluster-info dump on stdout"])
def test_a_file_big_enough_to_be_mapped_reads_the_same(form, monkeypatch):
    monkeypatch.setattr(content, "_SMALL", 10)
    monkeypatch.setattr(content, "_CHUNK", 7)
    assert read(save("nodes", FORMS[form])) == {"Node": NODES}


@pytest.mark.parametrize("aliases", [False, True])
def test_a_yaml_list_long_enough_to_be_parsed_in_pieces_reads_the_same(aliases, monkeypatch):
    monkeypatch.setattr(yaml_text, "_PIECE", 700)
    labels = {"script": "- one\n- two\n", "hash": "1e999"}
    nodes = [beating(f"n{number}", labels=labels if aliases else dict(labels)) for number in range(9)]
    text = yaml.safe_dump(listed(*nodes))
    assert (yaml_text._parse_in_pieces(text) is None) == aliases
    assert read(save("nodes", text)) == {"Node": nodes}
    with pytest.raises(Refused, match="cut off"):
        read_path(save("cut", text[: text.rindex("- apiVersion")]))


def test_a_named_pipe_is_read_like_a_file():
    os.mkfifo("pipe")
    threading.Thread(target=save, args=("pipe", JSON), daemon=True).start()
    assert read("pipe") == {"Node": NODES}


@pytest.mark.parametrize(
    "wrap", [list, lambda items: {"items": items}, lambda items: {"kind": "NodeList", "items": items}]
)
def test_among_nodes_with_no_kind_one_with_no_status_is_kept(wrap):
    items = [{"metadata": {"name": "new"}}, {key: NODES[0][key] for key in ("metadata", "status")}]
    assert read(save("nodes.json", wrap(items))) == {"Node": items}


@pytest.mark.parametrize(
    "text", ["1234e567", "1e3", "0o17", "089", "_1", "1_000", "0x1F", "1.10", "y", "on", "2026-01-01"]
)
def test_bare_yaml_text_that_looks_like_another_type_stays_text(text):
    saved = (
        f"kind: Node\nmetadata:\n  name: a\n  labels:\n    {text}: {text}\nlist:\n- {text}\nblock: |\n  key: {text}\n"
    )
    [found] = read(save("node.yaml", saved), at=hour(0))["Node"]
    assert (found["metadata"]["labels"], found["list"], found["block"]) == ({text: text}, [text], f"key: {text}\n")


def test_yaml_numbers_booleans_and_merge_keys_mean_what_they_do_to_kubectl():
    saved = "kind: Node\nmetadata: {name: a}\nx: [0, -7, 1.5, 1.25e+08, true, null]\n"
    saved += "y: &y {a: 1, b: 1}\nz:\n  <<: *y\n  b: 2"
    [found] = read(save("node.yaml", saved), at=hour(0))["Node"]
    assert (found["x"], found["z"]) == ([0, -7, 1.5, 125000000, True, None], {"a": 1, "b": 2})


def test_kinds_are_matched_on_their_api_group():
    kept = {
        "RuntimeClass": [custom(f"node.k8s.io/{v}", "RuntimeClass", v) for v in ("v1", "v1beta1", "v1alpha1")],
        "ContainerNodePool": [custom("google.kubeform.com/v1alpha1", "ContainerNodePool", "gke")],
        "NodePool": [custom("karpenter.sh/v1", "NodePool", "default")],
    }
    strangers = [
        custom("hypershift.openshift.io/v1beta1", "NodePool", "other"),
        custom("container.cnrm.cloud.google.com/v1beta1", "ContainerNodePool", "other"),
        custom("config.openshift.io/v1", "Node", "cluster"),
    ]
    assert (
        read(save("all.json", listed(*strangers, *(one for some in kept.values() for one in some))), at=hour(0)) == kept
    )


@pytest.mark.parametrize("items", [[], None])
def test_an_empty_list_that_names_its_kind_is_a_snapshot_of_that_kind(items):
    empty = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClassList", "items": items}
    assert read(save("empty.json", empty), at=hour(0)) == {"RuntimeClass": []}


def test_the_newest_heartbeat_is_found_by_time_and_not_by_spelling():
    nodes = [beating(name) for name in "abcd"]
    for one, time in zip(nodes, ["2026-01-01T09:00:00+08:00", "2026-01-01T03:00:00Z", "soon", None], strict=True):
        one["status"]["conditions"][0]["lastHeartbeatTime"] = time
    assert read_path(save("nodes.json", nodes)).taken_at == hour(3)


def test_a_heartbeat_that_is_older_than_a_change_gets_a_warning():
    [stale] = read_path(save("stale.json", listed(beating("a", 1, created=hour(5))))).warnings
    assert "older than a change that it records at 2026-01-01T05:00:00Z" in stale


def test_a_heartbeat_in_the_future_dates_nothing():
    wrong = beating("wrong", 24 * 365 * 200, created=hour(24 * 365 * 200))
    saved = read_path(save("one.json", listed(beating("a", 1), wrong)))
    assert (saved.taken_at, saved.warnings) == (hour(1), [])
    with pytest.raises(Refused, match=r"only future ones.*--at"):
        read_path(save("all.json", listed(wrong)))


def test_every_real_file_reads_without_force_as_another_parser_reads_it(corpus):
    files = [*corpus.glob("*.json"), *corpus.glob("*.yaml")]
    assert files
    for file in files:
        text = file.read_text()
        expected = []
        for value in [json.loads(text)] if text[0] in "[{" else filter(None, yaml.safe_load_all(text)):
            expected += value if isinstance(value, list) else value.get("items", [value.get("object", value)])
        [found] = read(str(file), at=None if "lastHeartbeatTime" in text else hour(0)).values()
        assert found == [one for one in expected if one.get("kind") != "Service"], file.name


def events(*pairs):
    return [{"type": kind, "object": document} for kind, document in pairs]


GONE = {"kind": "Status", "message": "too old resource version", "code": 410}
A, B, NEW_A = beating("a", 1), beating("b", 4), beating("a", 3, ready="False")
STREAM = events(("ADDED", A), ("ADDED", B), ("BOOKMARK", {"kind": "Node"}), ("MODIFIED", NEW_A), ("DELETED", B))


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(json.dumps, STREAM)),
        "\n".join(json.dumps(event, indent=4) for event in STREAM),
        as_yaml(*STREAM),
        "\n".join(map(json.dumps, [listed(A, B), *STREAM[2:]])),
        "\n".join(map(json.dumps, [*STREAM, *events(("ERROR", GONE))])),
    ],
    ids=["raw", "kubectl", "yaml", "after a list", "ending in an error"],
)
def test_a_watch_stream_is_the_state_after_its_last_event(text):
    assert read(save("watch", text)) == {"Node": [NEW_A]}
    assert (read_path("watch").taken_at, read_path("watch").lone_node) == (hour(4), None)


@pytest.mark.parametrize(
    ("stream", "cause"),
    [
        (events(("MODIFIED", A), ("ADDED", B)), "began without a full list"),
        (events(("DELETED", A)), "began without a full list"),
        (events(("ADDED", A), ("ADDED", B), ("ADDED", NEW_A)), "starts again"),
        (events(("ADDED", A), ("ERROR", GONE), ("ADDED", B)), "after an error"),
    ],
)
def test_a_watch_that_may_have_missed_nodes_needs_force(stream, cause):
    with pytest.raises(Refused, match=f"{cause}.*--force"):
        read_path(save("watch", stream))
    assert "Node" in read("watch", force=True)


def test_the_events_of_one_node_are_a_lone_node():
    assert read_path(save("watch", events(("MODIFIED", A), ("MODIFIED", NEW_A)))).lone_node == "a"
