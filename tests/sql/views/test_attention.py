from tests.support.nodes import hour, node, put
from tests.support.views import VIRTUAL, ago, condition, gpus, retire, stamp

READY = condition("Ready", "True")


def record(w):
    def deleting(name, at):
        document = node(name)
        document["metadata"]["deletionTimestamp"] = stamp(at)
        return document

    for at in (0, 10, 20, 30):
        nodes = [
            node("well", conditions=[READY, condition("SysctlChanged", "True"), condition("DiskPressure", "False")]),
            node("down", conditions=[READY if at < 20 else condition("Ready", "Unknown", 15, "Silent")]),
            node("no-status", conditions=[]),
            node("full", conditions=[READY, condition("DiskPressure", "True", -1)]),
            node("deadlocked", conditions=[READY, condition("KernelDeadlock", "True", -2)]),
            node("cordoned-long", spec={"unschedulable": True}),
            node("cordoned-again", spec={"unschedulable": at != 10}),
            node("flapping", conditions=[condition("Ready", "True", at)]),
            node("flapped-twice", conditions=[condition("Ready", "True", min(at, 20))]),
            node("ancient", created=hour(30 - 90 * 24)),
            node("nearly-ancient", created=hour(31 - 90 * 24)),
            node("ancient-virtual", created=hour(30 - 90 * 24), labels=VIRTUAL),
            node("gpus-sick", **gpus(8, 7)),
            node("gpus-well", **gpus(8)),
            node("gpus-lost", **gpus(8 if at < 20 else 0)),
        ]
        young = node("gpus-starting", created=hour(29.9), labels={"nvidia.com/gpu.present": "true"})
        put(w, "c", at, nodes + ([deleting("stuck", 28), deleting("leaving", 29.5), young] if at == 30 else []))
    put(w, "fresh", ago(1), [node("a", ready="False", created=ago(2))])
    put(w, "retired", 0, [node("a", ready="False")])
    retire(w, "retired", 1)


def test_each_finding_and_its_near_miss(ask):
    assert ask("select node_name, finding, since, detail from attention where cluster = 'c' order by all") == [
        ("ancient", "too_old", 30 - 90 * 24, "90 days old"),
        ("cordoned-long", "cordoned", 0, "cordoned for 30 hours"),
        ("deadlocked", "condition", -2, "KernelDeadlock"),
        ("down", "not_ready", 15, "Ready is Unknown: Silent"),
        ("flapping", "flapping", 10, "lost Ready 3 times in a day"),
        ("full", "pressure", -1, "DiskPressure"),
        ("gpus-lost", "gpus_not_allocatable", 20, "8 physical, 0 advertised, 0 allocatable"),
        ("gpus-sick", "gpus_not_allocatable", 0.25, "8 physical, 8 advertised, 7 allocatable"),
        ("no-status", "not_ready", None, "Ready is absent"),
        ("stuck", "stuck_deleting", 28, "deletion was asked for, and a finalizer holds it"),
    ]


def test_a_stale_cluster_is_flagged_and_a_retired_one_has_no_findings(ask):
    assert ask("select distinct cluster, is_stale from attention order by 1") == [("c", True), ("fresh", False)]
