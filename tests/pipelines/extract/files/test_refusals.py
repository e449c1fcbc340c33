import gzip
import json
import os
import subprocess
import sys

import pytest

from nodeledger.extract.files.path import read_path
from nodeledger.extract.files.refusals import MAX_BYTES, MAX_OBJECT_BYTES, MAX_YAML_BYTES, Refused
from tests.support.nodes import hour
from tests.support.saved import as_yaml, beating, custom, listed, pack, read, save

NODES = [beating("a"), beating("b", annotations={"owner": "Zoë"})]
JSON = json.dumps(listed(*NODES), ensure_ascii=False)
YAML = as_yaml(listed(*NODES))
FORBIDDEN = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "message": "nodes is forbidden", "code": 403}

BAD = {
    "empty": ("", "is empty"),
    "only a mark and blanks": (" \r\n".encode("utf-16"), "is empty"),
    "cut gzip": (gzip.compress(JSON.encode())[:-9], "cut off"),
    "damaged gzip": (gzip.compress(JSON.encode())[:-8] + bytes(8), "damaged"),
    "cut utf-16": (JSON.encode("utf-16")[:-1], "cut off"),
    "latin-1": (JSON.encode("latin-1"), "not UTF-8"),
    "yaml with a hole": (as_yaml(NODES[0]) + "#" * 5000 + "\n\0\0---\n" + as_yaml(NODES[1]), "NUL bytes"),
    "malformed": (JSON.replace(", ", " ", 1), "malformed"),
    "table": ("NAME   STATUS   ROLES    AGE   VERSION\na   Ready   <none>   1d   v1.33.3\n", "table"),
    "table with no headers": ("a   Ready   <none>   1d   v1.33.3\n", "table"),
    "describe": ("Name:               a\nRoles:              <none>\n", "description"),
    "api table": ({"kind": "Table", "apiVersion": "meta.k8s.io/v1", "rows": []}, "table"),
    "status": (FORBIDDEN, "error reply .nodes is forbidden"),
    "watch error": ({"type": "ERROR", "object": FORBIDDEN}, "error reply .nodes is forbidden"),
    "kubectl error": ("Error from server (Forbidden): nodes is forbidden\n", "error reply"),
    "web page": ("<html><body>Sign in</body></html>", "web page"),
    "cut zip": (b"PK\3\4\x14\0\0\0", "archive is cut off"),
    "xz": (b"\xfd7zXZ\0\0", "unpack any other"),
    "services": (listed(custom("v1", "Service", "p")), "holds Service, and none of Node"),
    "no services": ({"apiVersion": "v1", "kind": "ServiceList", "items": []}, "holds Service, and none of Node"),
    "pods with no kind": ([{"metadata": {"name": "p", "namespace": "n"}, "status": {}}], "name no kind"),
    "another NodePool": (custom("apps.openyurt.io/v1beta1", "NodePool", "p"), "holds NodePool.apps.openyurt.io"),
    "a list with no items": ({"apiVersion": "v1", "kind": "NodeList"}, "cut off"),
    "a yaml list cut at its items": ("apiVersion: v1\nkind: NodeList\nmetadata: {}\nitems:\n", "cut off"),
    "an item that is no object": (listed(NODES[0], None), "Node number 2"),
    "a node with no name": (listed(NODES[0], {"kind": "Node", "metadata": {}}), "Node number 2"),
    "a misspelled kind": (listed(NODES[0], NODES[1] | {"kind": "node "}), 'Spell it "Node"'),
    "two dumps in one file": (JSON + json.dumps(listed(beating("a", 1))), '"a" twice'),
    "python's to_dict": ({"api_version": "v1", "kind": "NodeList", "items": NODES}, "Python client"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_refused_with_its_cause_even_when_forced(case):
    content, cause = BAD[case]
    with pytest.raises(Refused, match=cause):
        read_path(save("input", content), hour(0), force=True)


@pytest.mark.parametrize("text", [JSON, YAML], ids=["json", "yaml"])
def test_a_list_cut_at_any_byte_is_refused_or_has_every_node(text):
    whole = text.encode()
    for end in range(len(whole)):
        try:
            found = read(save("cut", whole[:end]), at=hour(0), force=True)
        except Refused:
            continue
        assert found == {"Node": NODES}, end
        assert b"kind: List" in whole[:end]


@pytest.mark.parametrize(
    ("document", "nodes"), [(listed(*NODES, **{"continue": "abc"}), NODES), (listed(), []), ([], [])]
)
def test_a_page_or_an_empty_list_of_nothing_needs_force(document, nodes):
    with pytest.raises(Refused, match="--force"):
        read_path(save("input", document), hour(0))
    assert read("input", at=hour(0), force=True) == {"Node": nodes}


def test_yaml_documents_cut_inside_a_node_are_refused_and_a_missing_last_newline_is_not():
    text = as_yaml(*NODES)
    with pytest.raises(Refused, match="cut off"):
        read_path(save("cut", text[: text.rindex("lastHeartbeatTime") + 4] + ": x"))
    assert read(save("whole", text.rstrip())) == {"Node": NODES}


def test_a_yaml_error_does_not_quote_the_file():
    with pytest.raises(Refused, match="at line") as refusal:
        read_path(save("kubeconfig", "kind: Config\ntoken: 'hunter2\n"))
    assert "hunter2" not in str(refusal.value)


def sparse(size, start=b"{"):
    os.truncate(save("input", start.ljust(5000)), size)


def chained_aliases(links, value):
    save(
        "input", "a0: &a0 1\n" + "".join(f"a{n + 1}: &a{n + 1} {value.replace('@', f'*a{n}')}\n" for n in range(links))
    )


PAST_A_LIMIT = {
    "size": (lambda: sparse(MAX_BYTES + 1), "limit of 4,096 MiB"),
    "memory": (lambda: sparse(MAX_BYTES), "does not fit in the memory"),
    "yaml size": (lambda: sparse(MAX_YAML_BYTES + 1, b"items:"), "limit of 256 MiB"),
    "object size": (lambda: save("input", beating("a", labels={"k": "v" * MAX_OBJECT_BYTES})), "limit of 32 MiB"),
    "gzip bomb": (lambda: save("input", gzip.compress(b" " * (8 << 20)) * 1000), "300 times"),
    "zip bomb": (lambda: pack("input", {"nodes.json": b" " * (40 << 20)}, "zip"), "300 times"),
    "tar.gz bomb": (lambda: pack("input", {"pod.log": b" " * (40 << 20)}, "tar.gz"), "300 times"),
    "json nesting": (lambda: save("input", '{"items": [' + '{"a":' * 1_000_000), "nested"),
    "yaml blocks": (lambda: save("input", "- " * 100_000 + "a"), "nested"),
    "yaml brackets": (lambda: save("input", "a: " + "[" * 100_000), "recursion limit"),
    "alias bomb": (lambda: chained_aliases(40, "[@, @, @]"), "alias replay limit"),
    "nesting by alias": (lambda: chained_aliases(200, "[" * 200 + "@" + "]" * 200), "alias replay limit"),
    "long aliased text": (lambda: save("input", f"a: &a {'x' * 10**6}\nb: [{'*a, ' * 50_000}]"), "alias replay limit"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_processor_time(case, warehouse):
    write, cause = PAST_A_LIMIT[case]
    write()
    capped = 'ulimit -v 600000 -t 10; exec "$0" -c "from nodeledger.cli import main; main()" import input --cluster c'
    done = subprocess.run(["bash", "-c", capped, sys.executable], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert cause in done.stderr
    assert not warehouse.exists()
