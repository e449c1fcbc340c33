import shutil
import subprocess
from pathlib import Path

import pytest

from nodeledger.extract.files.path import read_path
from nodeledger.extract.files.refusals import Refused
from tests.support.apiserver import NODES, eventually
from tests.support.saved import beating, read, save

pytestmark = pytest.mark.skipif(not shutil.which("kubectl"), reason="kubectl not on PATH: install kubernetes-client")

TRICKY = ["1234e567", "1e3", "0o17", "017", "_1", "1_0", "0x" + "f" * 40, "1.10", "y", "null", "12:30", "=", "<<", ""]
TRICKY += [" a", "a: 1e999\n- 089\n", "a #b", "long " * 40 + "- 007", "Zoë 🚀\u2028", "2026-01-01", "\ttab\r\n"]


@pytest.fixture
def kubectl(apiserver, tmp_path):
    apiserver.create(NODES, beating("a", annotations={f"k{n}": text for n, text in enumerate(TRICKY)} | {"1e999": "y"}))
    apiserver.create(NODES, beating("b"))
    return ["kubectl", f"--kubeconfig={apiserver.kubeconfig}", f"--cache-dir={tmp_path / 'cache'}"]


def saved(kubectl, arguments):
    return save("output", subprocess.run([*kubectl, *arguments.split()], capture_output=True, check=True).stdout)


def test_kubectls_yaml_means_what_its_json_does(kubectl):
    assert read(saved(kubectl, "get nodes -o yaml")) == read(saved(kubectl, "get nodes -o json"))


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_a_cluster_info_dump_has_the_nodes_as_a_folder_and_on_stdout(kubectl, form):
    saved(kubectl, f"cluster-info dump -o {form} --output-directory dump")
    for path in ("dump", saved(kubectl, f"cluster-info dump -o {form}")):
        assert [node["metadata"]["name"] for node in read(path)["Node"]] == ["a", "b"]


@pytest.mark.parametrize(
    "arguments", ["get nodes -o wide", "get nodes --no-headers", "get nodes -o name", "describe nodes"]
)
def test_what_kubectl_prints_for_people_is_refused(kubectl, arguments):
    with pytest.raises(Refused, match="table or description"):
        read_path(saved(kubectl, arguments))


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_kubectls_watch_ends_in_the_clusters_state(kubectl, apiserver, form):
    command = [*kubectl, "get", "nodes", "--watch", "--output-watch-events", "-o", form]
    with Path("watch").open("wb") as file, subprocess.Popen(command, stdout=file) as watch:
        try:
            eventually(lambda: Path("watch").read_bytes().count(b"ADDED") == 2)
            apiserver.patch(f"{NODES}/a", {"spec": {"unschedulable": True}})
            apiserver.delete(f"{NODES}/b")
            eventually(lambda: b"DELETED" in Path("watch").read_bytes())
        finally:
            watch.kill()
    assert read("watch") == read(saved(kubectl, f"get nodes --show-managed-fields -o {form}"))
