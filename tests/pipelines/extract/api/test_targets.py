import os
import pickle

import pytest

from nodeledger.config import Cluster, Config
from nodeledger.errors import NodeledgerError
from nodeledger.extract.api.targets import resolve_targets
from tests.support.apiserver import write_kubeconfig
from tests.support.faulty import TOKEN, page, take


def kubeconfig(path, *contexts):
    return str(write_kubeconfig(path, {name: ({}, {"token": TOKEN}) for name in contexts}))


@pytest.fixture
def default(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", kubeconfig(tmp_path / "default", "dev", "arn:prod", "kind-1"))


def resolve(config=None, **flags):
    return {target.name: target.context for target in resolve_targets(config or Config(), **flags)}


RENAMED = {"prod": Cluster("arn:prod")}
OFF = {"dev": Cluster(enabled=False)}


@pytest.mark.parametrize(
    ("config", "flags", "expected"),
    [
        (Config(), {}, {"dev": "dev"}),
        (Config(clusters=RENAMED), {}, {"prod": "arn:prod"}),
        (Config(clusters=RENAMED), {"contexts": ["arn:prod", "prod"]}, {"prod": "arn:prod"}),
        (Config(clusters=RENAMED, exclude=["kind-*"]), {"all_contexts": True}, {"dev": "dev", "prod": "arn:prod"}),
        (Config(contexts=["*"], exclude=["arn:*"], clusters=OFF), {}, {"kind-1": "kind-1"}),
        (Config(exclude=["dev"], clusters=OFF), {"contexts": ["dev"]}, {"dev": "dev"}),
        (Config(contexts=["dev"], clusters={"imported": Cluster(tags={"a": "b"})}), {}, {"dev": "dev"}),
    ],
)
def test_flags_then_the_config_then_the_current_context_choose(default, config, flags, expected):
    assert resolve(config, **flags) == expected


@pytest.mark.parametrize(
    ("config", "flags", "message"),
    [
        (Config(clusters=OFF), {}, "no cluster to read"),
        (Config(clusters={"prod": Cluster("arn:prd")}), {}, 'Did you mean "arn:prod"'),
        (Config(clusters={"dev": Cluster("kind-1")}), {"all_contexts": True}, "would share a name"),
        (Config(clusters={"here": Cluster("dev", in_cluster=True)}), {}, "takes no context"),
    ],
)
def test_a_choice_that_cannot_work_is_refused(default, config, flags, message):
    with pytest.raises(NodeledgerError, match=message):
        resolve(config, **flags)


def test_the_first_of_merged_files_wins_and_a_missing_one_is_passed_over(tmp_path, monkeypatch):
    files = ["missing", kubeconfig(tmp_path / "1", "a"), kubeconfig(tmp_path / "2", "b", "a")]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(files))
    assert resolve() == {"a": "a"}
    assert list(resolve(all_contexts=True)) == ["a", "b"]


def test_two_files_with_a_context_default_keep_their_own_names(tmp_path):
    config = Config(clusters={name: Cluster(kubeconfig=kubeconfig(tmp_path / name, "default")) for name in "ab"})
    assert resolve(config) == {"a": "default", "b": "default"}
    assert resolve(config, kubeconfig=tmp_path / "b", contexts=["default"]) == {"b": "default"}


def test_a_context_of_another_server_is_never_read_under_a_configured_name(default, tmp_path):
    own = str(write_kubeconfig(tmp_path / "own", {"dev": ({"server": "https://127.0.0.1:2"}, {"token": TOKEN})}))
    config = Config(clusters={"dev": Cluster(kubeconfig=own)})
    assert [target.files for target in resolve_targets(config, contexts=["dev"])] == [(own,)]
    with pytest.raises(NodeledgerError, match="would share a name"):
        resolve(config, all_contexts=True)


def test_a_copy_of_a_configured_context_keeps_its_name(tmp_path):
    context = {"dev": ({"server": "https://127.0.0.1:2"}, {"token": TOKEN})}
    own, copy = (str(write_kubeconfig(tmp_path / name, context)) for name in ("own", "copy"))
    config = Config(clusters={"dev": Cluster(kubeconfig=own)})
    assert resolve(config, kubeconfig=copy, all_contexts=True) == {"dev": "dev"}


def test_a_configured_context_that_is_gone_fails_alone(faulty):
    faulty.add("good", page("a"))
    taken = take(clusters={"gone": Cluster("old"), "good": Cluster()})
    assert (taken["gone"][0].error_class, taken["good"][1]) == ("config", ["a"])


def test_a_target_travels_with_no_credential(default):
    targets = resolve_targets(Config(), all_contexts=True)
    assert pickle.loads(pickle.dumps(targets)) == targets
    assert TOKEN.encode() not in pickle.dumps(targets)


def test_a_kubeconfig_that_powershell_wrote_is_read(tmp_path):
    (tmp_path / "k").write_text("current-context: a\r\ncontexts:\r\n- name: a\r\nusers: null\r\n", encoding="utf-16")
    assert resolve(kubeconfig="k") == {"a": "a"}
