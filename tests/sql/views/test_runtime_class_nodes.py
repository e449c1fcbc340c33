import json

import pytest

from tests.support.nodes import node, put
from tests.support.views import runtime_class, taints

# Each toleration, and whether it tolerates gpu=a100:NoSchedule.
TOLERATIONS = [
    ({"key": "gpu", "value": "a100"}, True),
    ({"key": "gpu", "operator": "Equal", "value": "a100", "effect": "NoSchedule"}, True),
    ({"key": "gpu", "operator": "Exists"}, True),
    ({"operator": "Exists"}, True),
    ({"key": "gpu"}, False),
    ({"key": "gpu", "value": "t4"}, False),
    ({"key": "other", "operator": "Exists"}, False),
    ({"operator": "Exists", "effect": "NoExecute"}, False),
]


def record(w):
    put(w, "taints", 0, [node("gpu", spec=taints("gpu=a100:NoSchedule"))])
    classes = [runtime_class(f"class-{i}", tolerations=[toleration]) for i, (toleration, _) in enumerate(TOLERATIONS)]
    put(w, "taints", 0, classes, kind="RuntimeClass")

    kata = {"kata": ""}
    nodes = [
        node("reports", labels=kata, runtimeHandlers=[{"name": ""}, {"name": "kata"}]),
        node("lacks", labels=kata, runtimeHandlers=[{"name": "runc"}]),
        node("unlabelled"),
        node("mislabelled", labels={"kata": "no"}),
        node("cordoned", labels=kata, spec={"unschedulable": True}),
        node("evicting", labels=kata, spec=taints("a:NoExecute", "b:NoSchedule")),
        node("reluctant", labels=kata, spec=taints("a:PreferNoSchedule")),
    ]
    put(w, "c", 0, nodes)
    put(w, "c", 0, [runtime_class("kata", "kata", kata, [{"key": "b"}])], kind="RuntimeClass")

    put(w, "empty", 0, [])
    put(w, "empty", 0, [runtime_class("any")], kind="RuntimeClass")
    put(w, "unfit", 0, [node("a", runtimeHandlers=[{"name": "runc"}])])
    classes = [runtime_class("fine"), runtime_class("wasm", "wasm"), runtime_class("picky", selector=kata)]
    put(w, "unfit", 0, classes, kind="RuntimeClass")


def test_selectors_taints_and_handlers(ask):
    assert ask(
        "select node_name, schedulable, handler_reported from runtime_class_nodes where cluster = 'c' order by 1"
    ) == [
        ("cordoned", False, None),
        ("evicting", False, None),
        ("lacks", True, False),
        ("mislabelled", False, None),
        ("reluctant", True, None),
        ("reports", True, True),
        ("unlabelled", False, None),
    ]
    assert ask("select untolerated_taints from runtime_class_nodes where node_name = 'evicting'") == [
        (["a:NoExecute"],)
    ]


def test_tolerations_follow_the_schedulers_rules(ask):
    found = ask("select schedulable from runtime_class_nodes where cluster = 'taints' order by runtime_class")
    assert found == [(tolerates,) for _, tolerates in TOLERATIONS]


@pytest.mark.parametrize(
    ("cluster", "unusable"),
    [
        ("c", {}),
        ("empty", {"any": "no nodes"}),
        ("taints", dict.fromkeys(["class-4", "class-5", "class-6", "class-7"], "does not tolerate")),
        ("unfit", {"picky": "selector", "wasm": "reports its handler"}),
    ],
)
def test_the_report_names_the_classes_that_no_node_can_run(recorded, cli, cluster, unusable):
    found = json.loads(
        cli("report", "runtime-classes", "--cluster", cluster, "--warehouse", recorded, "-o", "json").stdout
    )
    assert [row["runtime_class"] for row in found] == list(unusable)
    assert all(unusable[row["runtime_class"]] in row["reason"] for row in found)
