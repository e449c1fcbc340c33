"""upgrade_progress, software_exposure, image_names and gpu_inventory."""

from datetime import date

from tests.support.nodes import node, put
from tests.support.views import VIRTUAL, ago, gpus, labels

DIGEST = "sha256:" + "ab" * 32


def kubelet(name, pool, version, **more):
    return node(name, labels=labels(pool) | more, info={"kubeletVersion": version})


def record(w):
    pools = [
        kubelet("a", "half", "v1.30.9"),
        kubelet("b", "half", "v1.30.10"),
        kubelet("c", "half", "v1.29.1"),
        kubelet("d", "half", ""),
        kubelet("v", "half", "v1.20.0", **VIRTUAL),
        kubelet("e", "limit", "v1.27.0"),
        kubelet("f", "behind", "v1.26.0"),
        kubelet("g", "ahead", "v1.31.0"),
    ]
    put(w, "upgrading", 0, pools, server_version="v1.30.2-eks-113cf36")
    put(w, "old", 0, [kubelet("a", "two", "v1.24.0"), kubelet("b", "three", "v1.23.0")], server_version="v1.26.0")
    put(w, "imported", 0, [kubelet("a", "new", "v1.99.0"), kubelet("b", "old", "v1.98.0")])

    for cluster in ("patched", "stale"):
        for at, kernels in enumerate((["5.4", "5.4"], ["5.4", "5.15"], ["5.15", "5.15"])):
            put(w, cluster, at, [node(f"n{i}", info={"kernelVersion": kernel}) for i, kernel in enumerate(kernels)])
    put(w, "patched", ago(1), [node(f"n{i}", info={"kernelVersion": "5.15"}) for i in range(2)])

    mirrored = {"names": [f"nginx@{DIGEST}", "nginx:1.27", "mirror.example:5000/web/nginx:stable"], "sizeBytes": 7}
    many = [{"names": [f"app:{number}"]} for number in range(50)]
    put(w, "images", 0, [node("few", images=[mirrored]), node("full", images=many), node("nearly", images=many[1:])])

    sliced = {"nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.product": "A100-SHARED"}
    machines = [
        node("sliced", labels=sliced, **gpus(32)),
        node("sick", **gpus(4, 3)),
        node("no-driver", labels=labels(machine="p4d.24xlarge")),
        node("plain", labels=labels(machine="m6i.large"), capacity={"alpha.kubernetes.io/nvidia-gpu": "0"}),
        node("virtual", labels=VIRTUAL, **gpus(100)),
    ]
    put(w, "gpus", 0, [*machines, node("lost", **gpus(2))])
    put(w, "gpus", 1, [*machines, node("lost")])


def test_progress_sorts_versions_as_numbers_and_keeps_unknown_in_the_denominator(ask):
    columns = (
        "target_minor, nodes, on_target, share_on_target, oldest_kubelet, newest_kubelet, virtual_nodes, end_of_life"
    )
    assert ask(f"select {columns} from upgrade_progress where pool = 'half'") == [
        (30, 4, 2, 0.5, "v1.29.1", "v1.30.10", 1, date(2025, 3, 23))
    ]


def test_the_skew_policy_and_end_of_life(ask):
    query = "select cluster, pool, skew_status, on_target, nullif(is_end_of_life, false) from upgrade_progress"
    assert ask(f"{query} where cluster in ('upgrading', 'old', 'imported') order by all") == [
        ("imported", "new", "unknown", 1, None),
        ("imported", "old", "unknown", 0, None),
        ("old", "three", "too_old", 0, True),
        ("old", "two", "at_limit", 0, True),
        ("upgrading", "ahead", "newer_than_server", 0, True),
        ("upgrading", "behind", "too_old", 0, True),
        ("upgrading", "half", "unknown", 2, True),
        ("upgrading", "limit", "at_limit", 0, True),
    ]


def test_releases_follow_each_other(ask):
    minors, dates = zip(*ask("from kubernetes_releases order by minor"), strict=True)
    assert minors == tuple(range(24, 24 + len(minors)))
    assert list(dates) == sorted(set(dates))


def test_a_version_is_cleared_with_its_last_node_but_never_in_a_stale_cluster(ask):
    query = "select cluster, nodes, first_seen_at, last_seen_at, cleared_at, is_stale from software_exposure"
    assert ask(f"{query} where component = 'kernel' and version = '5.4' order by 1") == [
        ("patched", 0, 0, 1, 2, False),
        ("stale", 0, 0, 1, None, True),
    ]
    assert ask(f"{query} where cluster = 'stale' and version = '5.15'") == [("stale", 2, 1, 2, None, True)]
    assert ask("select component, version from software_exposure where cluster = 'stale' and nodes = 2 order by 1") == [
        ("kernel", "5.15"),
        ("kubelet", "v1.33.3"),
        ("node_image", "unknown"),
        ("os", "unknown"),
        ("runtime", "unknown"),
    ]


def test_every_name_of_an_image_is_found(ask):
    assert ask(
        "select registry, repository, tag, digest, size_bytes from image_names where node_name = 'few' order by all"
    ) == [
        ("docker.io", "docker.io/library/nginx", "1.27", DIGEST, 7),
        ("docker.io", "docker.io/library/nginx", None, DIGEST, 7),
        ("mirror.example:5000", "mirror.example:5000/web/nginx", "stable", DIGEST, 7),
    ]


def test_a_list_at_the_cap_is_flagged(ask):
    assert ask("select distinct node_name from image_names where is_list_capped") == [("full",)]


def test_gpu_machines_include_those_that_advertise_none(ask):
    columns = "node_name, gpu_model, physical, advertised, allocatable, status"
    assert ask(f"select {columns} from gpu_inventory order by 1") == [
        ("lost", "unknown", 2, 0, 0, "none_advertised"),
        ("no-driver", "unknown", None, 0, 0, "none_advertised"),
        ("sick", "unknown", 4, 4, 3, "not_allocatable"),
        ("sliced", "A100", 8, 32, 32, "ok"),
    ]
