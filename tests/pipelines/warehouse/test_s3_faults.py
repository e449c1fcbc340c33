"""S3-compatible stores that misbehave, and AWS's ways to log in. A gateway in front of the real server plays them."""

import json
import subprocess
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

from nodeledger.errors import NodeledgerError
from nodeledger.warehouse.location import Warehouse
from tests.support.gateway import forward_to_s3, refusal, serving
from tests.support.nodes import load, node, put, rows


@pytest.fixture
def gateway(s3_warehouse, s3_endpoint, monkeypatch):
    """Call it with `answer(request, forward)` to put that between nodeledger and the store. It lists the requests."""
    with ExitStack() as stack:

        def start(answer=lambda request, forward: forward(), certificate=None):
            def respond(request):
                requests.append(request)
                return answer(request, lambda *without: forward_to_s3(s3_endpoint, request, without))

            requests = []
            monkeypatch.setenv("AWS_ENDPOINT_URL", stack.enter_context(serving(respond, certificate)))
            return requests

        yield start


@pytest.fixture
def no_keys(s3_warehouse, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)


def is_commit(request):
    return request.method == "PUT" and request.path.endswith("/manifest.json")


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (lambda request, forward: forward("if-match", "if-none-match"), "ignores the condition"),
        (lambda request, forward: forward("if-match"), "ignores the condition"),
        (lambda request, forward: forward("if-none-match"), "ignores the condition"),
        (lambda r, forward: refusal(412, "PreconditionFailed") if "if-match" in r.headers else forward(), "refuses"),
        (lambda r, forward: refusal(501, "NotImplemented") if "if-match" in r.headers else forward(), "not implement"),
    ],
)
def test_a_store_without_conditional_writes_is_refused_and_the_snapshot_waits(s3_warehouse, gateway, answer, fault):
    gateway(answer)
    entry = put(s3_warehouse, "c", 0, [node("a")])
    with pytest.raises(NodeledgerError, match=f"{fault}.*Nothing was committed"):
        load(s3_warehouse)
    assert list(Warehouse(s3_warehouse).storage.sizes("")) == [f"inbox/{entry.name}", "status/load-failure.txt"]


def test_the_store_is_probed_once_and_only_to_commit(s3_warehouse, gateway):
    def probes():
        return {request.path for request in requests if ".probe-" in request.path}

    requests, warehouse = gateway(), Warehouse(s3_warehouse)
    put(warehouse, "c", 0, [node("a")])
    assert not probes()
    load(warehouse)
    put(warehouse, "c", 1, [])
    load(warehouse)
    assert rows(s3_warehouse, "select count(*) from nodes_history") == [(1,)]
    assert len(probes()) == 1
    assert not [name for name in warehouse.storage.sizes("") if ".probe-" in name]


@pytest.mark.parametrize("then", ["a conflict", "a conflict after another commit", "a refusal"])
def test_a_commit_whose_answer_is_lost_is_applied_once(s3_warehouse, gateway, cli, then):
    def lose_the_first_answer(request, forward):
        if not is_commit(request) or lost:
            return forward()
        lost.append(forward()[0])
        if "another" in then:
            put(s3_warehouse, "other", 0, [node("b")])
            load(s3_warehouse)
        return refusal(400, "RequestTimeout") if then == "a refusal" else refusal(500, "InternalError")

    put(s3_warehouse, "old", 0, [node("a")])
    load(s3_warehouse)
    lost = []
    gateway(lose_the_first_answer)
    result = cli("rename", "old", "new", "--warehouse", s3_warehouse)
    assert (lost, result.exit_code) == ([200], 0), result.stderr
    clusters = ["new", *["other"] * ("another" in then)]
    assert [name for (name,) in rows(s3_warehouse, "select cluster from nodes order by 1")] == clusters
    # Each commit is written again with its facts, unless another has overtaken it.
    assert len(Warehouse(s3_warehouse).manifest().commit_ids) == 3 + len(clusters)


@pytest.mark.parametrize(
    ("variables", "region"),
    [
        ({"AWS_REGION": "eu-west-1", "AWS_DEFAULT_REGION": "eu-west-2"}, "eu-west-1"),
        ({"AWS_DEFAULT_REGION": "eu-west-2"}, "eu-west-2"),
        ({}, "eu-west-3"),
    ],
)
def test_the_region_is_chosen_in_the_order_of_the_aws_tools(
    s3_warehouse, gateway, tmp_path, monkeypatch, variables, region
):
    (tmp_path / "aws-config").write_text("[default]\nregion = eu-west-3\n")
    monkeypatch.delenv("AWS_REGION")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    requests = gateway()
    put(s3_warehouse, "c", 0, [node("a")])
    assert {request.signed_with()[1] for request in requests} == {region}


def test_a_bucket_in_another_region_is_found(s3_warehouse, gateway):
    def answer(request, forward):
        status, headers, body = forward() if request.signed_with()[1] == "ap-south-1" else refusal(301, "Redirect")
        return status, headers | {"x-amz-bucket-region": "ap-south-1"}, body

    requests = gateway(answer)
    warehouse = Warehouse(s3_warehouse)
    put(warehouse, "c", 0, [node("a")])
    requests.clear()
    assert (len(warehouse.inbox.waiting()), len(requests)) == (1, 1)


@pytest.mark.parametrize("where", ["variable", "profile"])
def test_a_private_certificate_authority_is_trusted(s3_warehouse, gateway, tmp_path, monkeypatch, where):
    for arguments in (
        "-subj /CN=authority -keyout ca.key -out ca.crt",
        "-subj /CN=store -keyout store.key -out store.crt -CA ca.crt -CAkey ca.key"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ):
        command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes {arguments}"
        subprocess.run(command.split(), check=True, capture_output=True)
    gateway(certificate=("store.crt", "store.key"))
    if where == "variable":
        with pytest.raises(OSError, match="certificate"):
            Warehouse(s3_warehouse).storage.exists()
        monkeypatch.setenv("AWS_CA_BUNDLE", "store.key")
        with pytest.raises(NodeledgerError, match="holds no PEM certificate"):
            Warehouse(s3_warehouse)
        monkeypatch.setenv("AWS_CA_BUNDLE", "ca.crt")
    else:
        (tmp_path / "aws-config").write_text("[default]\nca_bundle = ca.crt\n")
    put(s3_warehouse, "c", 0, [node("a")])
    assert len(Warehouse(s3_warehouse).inbox.waiting()) == 1


@pytest.mark.parametrize("token_in", ["AWS_CONTAINER_AUTHORIZATION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"])
def test_a_containers_keys_are_renewed_before_they_end(s3_warehouse, gateway, no_keys, tmp_path, monkeypatch, token_in):
    def issue(request):
        assert request.headers["authorization"] == "pod-token"
        key, end = f"key{len(ends)}", datetime.now(UTC) + timedelta(seconds=1)
        ends[key] = end
        keys = {"AccessKeyId": key, "SecretAccessKey": "s", "Token": f"for-{key}", "Expiration": end.isoformat()}
        return 200, {}, json.dumps(keys).encode()

    ends, requests = {}, gateway()
    (tmp_path / "pod-token").write_text("pod-token")
    monkeypatch.setenv(token_in, "pod-token")
    with serving(issue) as url:
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", url)
        warehouse = Warehouse(s3_warehouse)
        put(warehouse, "c", 0, [node("a")])
        time.sleep(1)
        start = datetime.now(UTC)
        assert len(warehouse.inbox.waiting()) == 1
    key = requests[-1].signed_with()[0]
    assert (ends[key] > start, requests[-1].headers["x-amz-security-token"]) == (True, f"for-{key}")


def test_keys_that_another_program_renews_in_the_credentials_file_are_read_again(s3_warehouse, gateway, no_keys):
    gateway(lambda request, forward: forward() if request.signed_with()[0] == key else refusal(400, "ExpiredToken"))
    warehouse = None
    for at, key in enumerate(("first", "second")):
        with open("aws-credentials", "w") as file:
            file.write(f"[default]\naws_access_key_id = {key}\naws_secret_access_key = s\naws_session_token = t\n")
        warehouse = warehouse or Warehouse(s3_warehouse)
        put(warehouse, "c", at, [node("a")])
    assert len(warehouse.inbox.waiting()) == 2
    key = "never written"
    with pytest.raises(OSError, match="ExpiredToken"):
        warehouse.inbox.waiting()


def test_a_login_command_that_fails_later_gets_one_line(s3_warehouse, no_keys, tmp_path):
    end = (datetime.now(UTC) + timedelta(seconds=60)).isoformat()
    keys = {"Version": 1, "AccessKeyId": "k", "SecretAccessKey": "s", "Expiration": end}
    (tmp_path / "keys").write_text(json.dumps(keys))
    (tmp_path / "aws-config").write_text("[default]\ncredential_process = cat keys\n")
    warehouse = Warehouse(s3_warehouse)
    (tmp_path / "keys").unlink()
    with pytest.raises(OSError, match=r"^[^\n]*cat: keys: No such file[^\n]*$"):
        warehouse.storage.exists()
