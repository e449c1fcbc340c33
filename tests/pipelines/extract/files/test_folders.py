import os

import pytest

from nodeledger.extract.files.path import read_path
from nodeledger.extract.files.refusals import Refused
from tests.support.nodes import hour
from tests.support.saved import as_yaml, beating, custom, listed, read, save

A, B = beating("a", 1), beating("b", 2)
KATA = custom("node.k8s.io/v1", "RuntimeClass", "kata", handler="kata")


def test_a_cluster_info_dump_is_its_nodes():
    save("dump/nodes.json", {"kind": "NodeList", "apiVersion": "v1", "items": [A, B]})
    save("dump/kube-system/pods.json", {"kind": "PodList", "apiVersion": "v1", "items": []})
    save("dump/kube-system/events.json", "")
    save("dump/kube-system/coredns/logs.txt", '{"level": "info", cut')
    assert read("dump") == {"Node": [A, B]}
    assert read_path("dump").warnings == []


def test_a_must_gather_is_its_nodes_and_classes_once_each():
    for image in ("quay-io-openshift-sha256-1", "quay-io-storage-sha256-2"):
        save(f"mg/{image}/cluster-scoped-resources/core/nodes/a.yaml", "---\n" + as_yaml(A))
    root = "mg/quay-io-openshift-sha256-1"
    save(f"{root}/cluster-scoped-resources/core/nodes/b.yaml", as_yaml(B))
    save(f"{root}/cluster-scoped-resources/node.k8s.io/runtimeclasses.yaml", as_yaml(listed(KATA)))
    save(f"{root}/cluster-scoped-resources/config.openshift.io/nodes/cluster.yaml", "broken: [")
    save(f"{root}/nodes/a/dmesg", b"\0\1")
    save("mg/event-filter.html", "<html>")
    assert read("mg") == {"Node": [A, B], "RuntimeClass": [KATA]}
    assert read_path("mg").taken_at == hour(2)


def test_notes_hidden_files_and_links_in_a_loop_do_not_stop_a_folder():
    save("nodes/a.json", A)
    save("nodes/more/b", as_yaml(B))
    save("nodes/README", "Saved before the upgrade.")
    save("nodes/._a.json", b"\0\5")
    os.symlink("..", "nodes/more/up")
    assert read("nodes") == {"Node": [A, B]}
    assert read_path("nodes").warnings == ["passed over README: not JSON or YAML."]


@pytest.mark.parametrize("text", ["", "apiVer", "apiVersion: v1\n", "apiVersion: v1\nkind: No", '{"kind": "Node", "me'])
def test_one_cut_file_refuses_the_folder_because_its_node_would_count_as_deleted(text):
    save("nodes/a.yaml", as_yaml(A))
    save("nodes/b.yaml", text)
    with pytest.raises(Refused, match=r"^b\.yaml: "):
        read_path("nodes", force=True)


def test_a_folder_of_dated_dumps_is_refused_with_the_way_to_pass_it():
    save("my dumps/monday.json", listed(A))
    save("my dumps/tuesday.json", listed(beating("a", 25), B))
    with pytest.raises(Refused, match=r"in both monday.json and tuesday.json.* pass 'my dumps'/\*$"):
        read_path("my dumps")
