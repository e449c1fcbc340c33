import socket
import tomllib
from pathlib import Path

from nodeledger.extract.api.probe import short_names
from tests.support.apiserver import write_kubeconfig
from tests.support.faulty import page, refusal
from tests.support.nodes import rows

ARN = "arn:aws:eks:eu-west-1:111122223333:cluster/prod"


def test_the_config_that_init_writes_is_ready_for_snapshot(cli, apiserver, warehouse):
    apiserver.grant("reader", {"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]})
    real = {"server": apiserver.url, "certificate-authority": str(apiserver.ca)}
    users = {ARN: "admin", "again": "admin", "nobody": "nobody", "reader": "reader"}
    contexts = {name: (real, {"token": apiserver.tokens[user]}) for name, user in users.items()}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        contexts["dead"] = {"server": f"https://127.0.0.1:{closed.getsockname()[1]}"}, {}
        assert cli("init", "--kubeconfig", write_kubeconfig("k", contexts)).exit_code == 0
    text = Path("nodeledger.toml").read_text()
    sections = {section.partition("]")[0]: section for section in text.split("[clusters.")[1:]}
    assert "Missing" not in sections["prod"]
    assert 'same cluster as "prod"' in sections["again"]
    assert "list and watch on nodes" in sections["nobody"]
    assert "refused" in sections["dead"]
    for right in ("watch on nodes", "runtimeclasses.node.k8s.io", "kube-system"):
        assert right in sections["reader"]
    assert not any(token in text for token in apiserver.tokens.values())
    assert not warehouse.exists()
    assert cli("snapshot").exit_code == 0
    assert rows(warehouse, "select distinct cluster from snapshots order by 1") == [("prod",), ("reader",)]


def test_a_config_that_exists_is_replaced_only_with_force(cli, faulty):
    faulty.add("c", page("a"))
    (path := Path("nodeledger.toml")).write_text("mine")
    assert "--force" in cli("init").stderr
    assert "[clusters.c]" in cli("init", "--dry-run").stdout
    assert path.read_text() == "mine"
    assert cli("init", "--force").exit_code == 0
    assert "[clusters.c]" in path.read_text()


def test_odd_names_and_a_servers_words_stay_text(cli, faulty):
    name = 'a."b"\\\n]é\x7f'
    faulty.add("c", refusal(500, 'x\nduckdb = "none"\x1b'))
    write_kubeconfig(faulty.kubeconfig, {name: faulty.contexts["c"]})
    result = cli("init", "--dry-run")
    assert result.exit_code == 1
    assert tomllib.loads(result.stdout) == {"clusters": {name: {"context": name, "enabled": False}}}


def test_short_names_grow_only_until_they_are_unique():
    def arn(name, region="eu", account=1):
        return f"arn:aws:eks:{region}:{account}:cluster/{name}"

    contexts = [arn("a"), arn("b"), arn("b", "us"), arn("c"), arn("c", account=2), arn("d"), "d"]
    assert short_names(contexts) == ["a", "b-eu", "b-us", "c-1", "c-2", "d-eu", "d"]
