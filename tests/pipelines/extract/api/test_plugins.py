"""Login commands that work, fail, are missing, hang or prompt."""

import json
import os
import signal
from pathlib import Path

import pytest

from nodeledger.extract.api.outcomes import causes
from nodeledger.extract.api.plugins import AT_ONCE
from tests.support.apiserver import eventually
from tests.support.faulty import API, TOKEN, page, plugin, refusal, take


def printing(**status):
    """Shell variables in the values are expanded."""
    return f"cat <<END\n{json.dumps({'apiVersion': API, 'kind': 'ExecCredential', 'status': status})}\nEND"


COUNTING = "echo >> runs; " + printing(token="token-$(grep -c ^ runs)", expirationTimestamp="2000-01-01T00:00:00Z")


def test_a_token_that_expires_between_pages_is_renewed_once(faulty):
    faulty.add("c", page("a", then="1"), refusal(401), page("b", then="2"), page("c"), user=plugin(COUNTING))
    assert take()["c"][1] == ["a", "b", "c"]
    assert [request.headers["Authorization"][-1] for request in faulty.requests] == ["1", "1", "2", "2"]


def test_contexts_with_the_same_command_share_one_run(faulty):
    for number in range(20):
        faulty.add(f"c{number}", page("a"), user=plugin(COUNTING))
    assert {attempt.status for attempt, _ in take().values()} == {"ok"}
    assert Path("runs").read_text() == "\n"


def test_sixty_contexts_with_one_expired_login_are_one_message_and_start_a_few_at_a_time(faulty):
    script = 'echo 1 >> log; sleep 0.1; echo -1 >> log; echo "$$: SSO session expired for $0" >&2; exit 255'
    for number in range(60):
        faulty.add(f"c{number}", page("a"), user=plugin(script, f"c{number}"))
    (cause,) = causes(attempt for attempt, _ in take().values())
    assert (cause.error_class, len(cause.clusters)) == ("login", 60)
    assert "and 52 more: " in str(cause)
    assert "SSO session expired" in str(cause)
    steps = [int(step) for step in Path("log").read_text().split()]
    assert max(sum(steps[:end]) for end in range(len(steps))) <= AT_ONCE
    assert not faulty.requests


@pytest.mark.parametrize(
    ("user", "cause"),
    [
        (plugin("", command="no-such-login", installHint="Get it from IT."), "was not found. Get it from IT."),
        (plugin("read code || { echo no code given >&2; exit 1; }"), "no code given"),
        (plugin("read code < /dev/tty"), "failed"),
        (plugin("exit 0", interactiveMode="Always"), "interactiveMode"),
        (plugin(f"echo {TOKEN}"), "did not print an ExecCredential"),
        (plugin("yes"), "failed"),
        (plugin(printing()), "neither a token nor"),
        (plugin(printing(token=TOKEN), apiVersion=f"{API}beta1"), "v1beta1"),
        (plugin(printing(token=f"{TOKEN}é")), "cannot be sent"),
        (plugin('echo "refused $1" >&2; exit 1', "--client-secret", TOKEN), "refused [hidden]"),
        (plugin('echo "refused $KEY" >&2; exit 1', env=[{"name": "KEY", "value": TOKEN}]), "refused [hidden]"),
    ],
)
def test_a_command_that_gives_no_credential_never_goes_on_as_anonymous(faulty, user, cause):
    faulty.add("c", page("a"), user=user)
    attempt, _ = take()["c"]
    assert attempt.error_class == "login"
    assert cause in attempt.error
    assert TOKEN not in attempt.error
    assert not faulty.requests


def test_commands_that_hang_are_ended_with_their_children_and_hold_up_no_other(faulty):
    os.mkfifo("alive")
    alive = os.open("alive", os.O_RDONLY | os.O_NONBLOCK)
    for number in range(AT_ONCE):
        faulty.add(f"hung{number}", page("a"), user=plugin("sleep 60 > alive & wait", str(number)))
    faulty.add("good", page("a"), user=plugin(COUNTING))
    taken = take(timeout=2)
    assert taken.pop("good")[1] == ["a"]
    assert all("timed out after 2 s" in attempt.error for attempt, _ in taken.values())
    with open(alive, "rb", buffering=0) as pipe:
        eventually(lambda: pipe.read(1) == b"", 5)  # The pipe ends when its last writer does.


def test_a_command_that_may_not_be_ended_is_left_behind(faulty, monkeypatch):
    def refuse(group, number):
        groups.append(group)
        raise PermissionError

    groups, killpg = [], os.killpg
    monkeypatch.setattr(os, "killpg", refuse)
    faulty.add("c", page("a"), user=plugin("sleep 30; echo > finished"))
    assert "timed out" in take(timeout=1)["c"][0].error
    assert not Path("finished").exists()
    killpg(*groups, signal.SIGKILL)


def test_a_command_is_found_beside_the_kubeconfig_and_told_about_the_cluster(faulty, tmp_path, monkeypatch):
    (tmp_path / "login").write_text(f'#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" > info\n{printing(token=TOKEN)}\n')
    (tmp_path / "login").chmod(0o700)
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "x"}}]
    faulty.add("c", page("a"), user=plugin("", command="./login", provideClusterInfo=True), extensions=extensions)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert take()["c"][1] == ["a"]
    cluster = {"server": faulty.contexts["c"][0]["server"], "config": {"audience": "x"}}
    assert json.loads(Path("info").read_text())["spec"] == {"interactive": False, "cluster": cluster}
