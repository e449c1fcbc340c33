"""The folders that other tools write, loose and packed."""

import os
import shutil
import tarfile
from itertools import permutations
from pathlib import Path

import pytest

from nodeledger.extract.files import archives, content
from nodeledger.extract.files.path import read_path
from nodeledger.extract.files.refusals import Refused
from nodeledger.kinds import KINDS
from tests.support.events import event
from tests.support.nodes import hour
from tests.support.pods import pod
from tests.support.saved import as_yaml, beating, custom, listed, pack, read, save

CASES = Path(__file__).parents[3] / "cases"
FORMS = ["folder", "tar", "tar.gz", "zip"]
A, B = beating("a", 1), beating("b", 2)
BARE = {"metadata": {"name": "new"}}
POOL = custom("karpenter.sh/v1", "NodePool", "default")
CUT = '{"kind": "Node", "me'

LAYOUTS = {
    "velero": {
        "resources/nodes/cluster/a.json": A,
        "resources/nodes/v1-preferredversion/cluster/a.json": beating("a", 0),
        "resources/nodes/cluster/b.json": B,
        "resources/nodes.longhorn.io/namespaces/longhorn/a.json": CUT,
        "resources/pods/namespaces/default/p.json": CUT,
    },
    "support bundle": {
        "bundle-1/cluster-resources/nodes.json": {"kind": "NodeList", "items": [A, B]},
        "bundle-1/cluster-resources/events-errors.json": ["forbidden"],
        "bundle-1/cluster-resources/events/default.json": {"kind": "EventList", "apiVersion": "v1", "items": []},
        "bundle-1/cluster-resources/pods/default.json": CUT,
        "bundle-1/host-collectors/system/node_list.json": CUT,
    },
    "insights": {
        "config/node/a.json": A,
        "config/node/b.json": B,
        "config/node/logs/a.log": "{",
        "config/node.json": {"metadata": {"name": "cluster"}},
        "events/openshift-etcd.json": CUT,
        "cluster-scoped-resources/rbac.authorization.k8s.io/clusterroles/admin.json": {"metadata": {"name": "admin"}},
        "cluster-scoped-resources/nmstate.io/nodenetworkstates/a.json": {"metadata": {"name": "a"}},
        "namespaces/default/pods/launcher/launcher.json": CUT,
        "insights-operator/gathers.json": {"status_reports": []},
    },
    "must-gather": {
        "./mg/quay-io-x-sha256-1/cluster-scoped-resources/core/nodes/a.yaml": as_yaml(A),
        "./mg/quay-io-x-sha256-1/cluster-scoped-resources/core/nodes/b.yaml": as_yaml(B),
        "./mg/quay-io-y-latest/cluster-scoped-resources/core/nodes/b.yaml": as_yaml(beating("b", 3)),
        "./mg/quay-io-x-sha256-1/namespaces/default/core/pods.yaml": "broken: [",
    },
    "plain": {"a.json": A, "b.json": B, "copy/a.yaml": as_yaml(A), "__MACOSX/._a.json": b"\0\5", "pods.json": CUT},
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_the_places_of_collected_kinds_are_read(layout, form):
    path = pack("saved", LAYOUTS[layout], form)
    assert read(path) == {"Node": [A, B]}
    assert (read_path(path).taken_at, read_path(path).warnings) == (hour(2), [])


def under(folder, files):
    return {f"{folder}/{name.removeprefix('./')}": saved for name, saved in files.items()}


ROOTS = {"velero": ".", "support bundle": "bundle-1", "insights": ".", "must-gather": "mg/quay-io-x-sha256-1"}
LOOKALIKES = {
    "velero": "resources/roles/cluster/admin.json",
    "support bundle": "cluster-resources/groups.json",
    "must-gather": "cluster-scoped-resources/config.openshift.io/nodes/cluster.yaml",
}


@pytest.mark.parametrize("form", ["folder", "tar.gz"])
@pytest.mark.parametrize(("layout", "other"), [(one, other) for one in ROOTS for other in LOOKALIKES if one != other])
def test_a_folder_that_another_tool_also_writes_does_not_hide_the_nodes(layout, other, form):
    files = LAYOUTS[layout] | under(ROOTS[layout], {LOOKALIKES[other]: CUT})
    assert read(pack("saved", files, form)) == {"Node": [A, B]}


@pytest.mark.parametrize(("outer", "inner"), list(permutations(ROOTS, 2)))
def test_a_layout_inside_another_is_not_read(outer, inner):
    spoiled = dict.fromkeys(LAYOUTS[inner], CUT)
    files = LAYOUTS[outer] | under(f"{ROOTS[outer]}/copied", spoiled)
    assert read(pack("saved", files, "tar.gz")) == {"Node": [A, B]}


@pytest.mark.parametrize(("one", "other"), list(permutations(ROOTS, 2)))
def test_two_tools_folders_side_by_side_are_not_one_moment(one, other):
    later = {next(iter(LAYOUTS[other])): beating("a", 5)}
    with pytest.raises(Refused, match="is in both"):
        read_path(pack("saved", under("monday", LAYOUTS[one]) | under("friday", later), "tar.gz"))


@pytest.mark.parametrize(
    "beside", ["cluster-scoped-resources/services.json", f"inspect.local/{LOOKALIKES['must-gather']}"]
)
def test_a_dump_is_read_beside_a_folder_with_a_must_gathers_name(beside):
    assert read(pack("saved", {"nodes.json": listed(A, B), beside: CUT}, "folder")) == {"Node": [A, B]}


@pytest.mark.parametrize("text", [CUT, "", "{}", "null"])
@pytest.mark.parametrize("layout", sorted(LAYOUTS.keys() - {"plain"}))
def test_a_spoiled_node_file_refuses_the_whole(layout, text):
    first = next(iter(LAYOUTS[layout]))
    with pytest.raises(Refused, match=f"^{first.removeprefix('./')}: "):
        read_path(pack("saved", LAYOUTS[layout] | {first: text}, "tar"), force=True)


@pytest.mark.parametrize("layout", sorted(LAYOUTS.keys() - {"insights"}))
def test_a_spoiled_file_of_pods_matters_once_they_are_collected(layout):
    with pytest.raises(Refused, match="pods"):
        read_path(pack("saved", LAYOUTS[layout], "zip"), kinds=KINDS)


@pytest.mark.parametrize("case", ["velero-backup", "support-bundle-redacted"])
@pytest.mark.parametrize("form", [None, "gztar", "zip"])
def test_the_reported_cases(case, form, monkeypatch):
    monkeypatch.setattr(content, "_SMALL", 100)
    found = read(shutil.make_archive("packed", form, CASES, case) if form else str(CASES / case), at=hour(0))
    assert [node["metadata"]["name"] for node in found["Node"]] == ["worker-0", "worker-1"]


def test_a_place_says_the_kind_of_an_object_that_does_not():
    assert read(pack("saved", {"config/node/a.json": A, "config/node/new.json": BARE}, "tar")) == {"Node": [A, BARE]}


def test_of_a_bundles_two_copies_the_json_is_read():
    place = "bundle-1/cluster-resources/custom-resources/nodepools.karpenter.sh"
    copies = {f"{place}.yaml": "- ip: ***HIDDEN***", f"{place}.json": [POOL]}
    assert read(pack("saved", LAYOUTS["support bundle"] | copies, "tar")) == {"Node": [A, B], "NodePool": [POOL]}


def test_a_gathering_image_with_no_cluster_scoped_resources_is_part_of_the_must_gather():
    seen = event("a", "Starting", 1)
    more = {"mg/quay-io-z-latest/namespaces/default/core/events.yaml": as_yaml(listed(seen)), "mg/other.json": CUT}
    assert read(pack("saved", LAYOUTS["must-gather"] | more, "tar")) == {"Node": [A, B], "Event": [seen]}


def test_two_backups_are_not_one_moment():
    backups = {f"{day}/resources/nodes/cluster/a.json": beating("a", day) for day in (1, 2)}
    with pytest.raises(Refused, match="is in both"):
        read_path(pack("saved", backups, "zip"))


def test_one_object_outside_a_list_gets_a_warning():
    one = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "p"}}
    assert read_path(save("list.json", listed(one)), hour(0)).warnings == []
    [warning] = read_path(save("one.json", one), hour(0)).warnings
    assert "other nodepools count as deleted" in warning


def test_pods_of_too_few_namespaces_get_a_warning():
    def warnings(*namespaces):
        pods = [pod(name, "a") | {"metadata": {"name": "p", "namespace": name}} for name in namespaces]
        return read_path(save("pods.json", listed(*pods)), hour(0), kinds=KINDS).warnings

    assert warnings("kube-system", "shop") == []
    assert "--all-namespaces" in warnings("shop")[0]
    assert "--all-namespaces" in warnings("kube-system", "default")[0]
    with pytest.raises(Refused, match="extra_kinds"):
        read_path("pods.json", hour(0))


@pytest.mark.parametrize("form", FORMS[1:])
def test_an_archive_that_is_cut_or_damaged_is_refused_or_has_every_node(form):
    whole = Path(pack("whole", {"a.json": A, "b.json": B}, form)).read_bytes()
    places = range(0, len(whole), 64 if form == "tar" else 7)
    holes = [whole[:at] + bytes(512) + whole[at + 512 :] for at in range(0, len(whole) - 512, 512)]
    for spoiled in [whole[:end] for end in places] + holes:
        try:
            found = read(save("spoiled", spoiled), force=True)
        except Refused:
            continue
        assert found == {"Node": [A, B]}


@pytest.mark.parametrize("form", FORMS[1:])
def test_an_archives_paths_never_reach_the_disk(form, tmp_path):
    path = pack("saved", {"../a.json": A, f"{tmp_path}/b.json": B}, form)
    before = sorted(tmp_path.parent.glob("*.json")), os.listdir()
    assert read(path) == {"Node": [A, B]}
    assert (sorted(tmp_path.parent.glob("*.json")), os.listdir()) == before


def test_a_link_is_followed_only_within_the_archive():
    save("nodes/a.json", A)
    os.symlink(os.path.abspath(save("b.json", B)), "nodes/b.json")
    with tarfile.open("saved", "w") as archive:
        archive.add("nodes")
    with pytest.raises(Refused, match=r"b\.json: it is a link"):
        read_path("saved")


def test_the_limits_on_an_archive(monkeypatch):
    path = pack("saved", {"a.json": A, "b.json": B}, "zip")
    monkeypatch.setattr(archives, "MAX_BYTES", 1500)
    with pytest.raises(Refused, match="what is read of the archive is over the limit"):
        read_path(path)
    monkeypatch.setattr(archives, "MAX_MEMBERS", 1)
    with pytest.raises(Refused, match="limit of 1 entries"):
        read_path(path)
