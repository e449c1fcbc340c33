"""The ways to log in to Google Cloud Storage and Azure Blob Storage. Every token comes from a server on loopback."""

import json
import os
import sys
import time
from urllib.parse import parse_qsl

import pytest

from nodeledger.warehouse.location import Warehouse
from tests.support import azure, gcs
from tests.support.gateway import refusal, serving
from tests.support.nodes import node, put


def is_usable(location):
    put(location, "c", 0, [node("a")])
    return len(Warehouse(location).inbox.waiting()) == 1


def one_message(result):
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1), result.stderr
    return result.stderr


@pytest.mark.parametrize("kind", ["service_account", "external_account"])
def test_googles_default_credentials_are_used_and_renewed(gcs_warehouse, tmp_path, monkeypatch, kind):
    from cryptography.hazmat.primitives import serialization as pem
    from cryptography.hazmat.primitives.asymmetric import rsa

    def answer(request):
        if request.path == "/token":
            tokens.append(f"token{len(tokens)}")
            return 200, {}, json.dumps({"access_token": tokens[-1], "expires_in": 1}).encode()
        is_newest = request.headers["authorization"] == f"Bearer {tokens[-1]}"
        return emulator(request) if is_newest else refusal(401, "AuthenticationRequired")

    tokens, emulator = [], gcs.Emulator()
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()
    )
    (tmp_path / "pod-token").write_text("pod-token")
    with serving(answer) as url:
        account = {"client_email": "loader@example.com", "private_key": key.decode(), "token_uri": f"{url}/token"}
        federation = {
            "audience": "fleet",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": f"{url}/token",
            "credential_source": {"file": "pod-token"},
        }
        login = {"type": kind, **(account if kind == "service_account" else federation)}
        (tmp_path / "google.json").write_text(json.dumps(login))
        monkeypatch.setenv("GOOGLE_BASE_URL", url)
        monkeypatch.delenv("STORAGE_EMULATOR_HOST")
        warehouse = Warehouse(gcs_warehouse)
        assert is_usable(warehouse)
        time.sleep(1)
        assert warehouse.storage.exists()
    assert len(tokens) > 1


def test_google_names_a_missing_bucket_and_a_missing_login(gcs_warehouse, cli, monkeypatch):
    assert "no such bucket" in one_message(cli("status", "--warehouse", "gs://other/nodes"))
    assert "there is no warehouse here" in one_message(cli("status", "--warehouse", gcs_warehouse))
    monkeypatch.setenv("GOOGLE_BASE_URL", os.environ["STORAGE_EMULATOR_HOST"])
    monkeypatch.delenv("STORAGE_EMULATOR_HOST")
    assert "google.json was not found" in one_message(cli("status", "--warehouse", gcs_warehouse))


@pytest.mark.parametrize(
    "variables",
    [
        "ACCOUNT={account} KEY={key} SERVICE_ENDPOINT={endpoint}",
        "ACCOUNT_NAME={account} ACCOUNT_KEY={key} ENDPOINT={endpoint}",
        "ACCOUNT={account} SAS_TOKEN={signature} ENDPOINT={endpoint}",
        "CONNECTION_STRING=BlobEndpoint={endpoint};SharedAccessSignature={signature}",
    ],
)
def test_azure_takes_a_key_or_a_signature(azure_warehouse, azure_endpoint, cli, monkeypatch, variables):
    """Only a collector's work is tried: with a signature, Azurite fails the batch request that obstore deletes by."""

    def log_in(key):
        signature = azure.shared_access_signature(key)
        for pair in variables.format(
            account=azure.ACCOUNT, key=key, endpoint=azure_endpoint, signature=signature
        ).split():
            monkeypatch.setenv(*f"AZURE_STORAGE_{pair}".split("=", 1))
        return signature.partition("sig=")[2]

    monkeypatch.delenv("AZURE_STORAGE_CONNECTION_STRING")
    log_in(azure.KEY)
    assert is_usable(azure_warehouse)
    assert "no such container" in one_message(cli("status", "--warehouse", "az://other/nodes"))
    signature = log_in("d3Jvbmcta2V5")
    message = one_message(cli("status", "--warehouse", azure_warehouse))
    assert ("403" in message, "d3Jvbmcta2V5" in message, signature[:8] in message) == (True, False, False)


@pytest.mark.parametrize("login", ["workload identity", "managed identity", "az login"])
def test_azure_takes_a_token_from_entra(tmp_path, monkeypatch, cli, login):
    def answer(request):
        if "token" in request.path:
            assert login != "workload identity" or dict(parse_qsl(request.body))[b"client_assertion"] == b"pod-token"
            return 200, {}, json.dumps({"access_token": login, "expires_in": 3600, "expires_on": "9999999999"}).encode()
        sent.add(request.headers["authorization"])
        return 200, {}, b"<EnumerationResults><Blobs/></EnumerationResults>"

    sent = set()
    for name in [name for name in os.environ if name.startswith(("AZURE_", "IDENTITY_"))]:
        monkeypatch.delenv(name)
    assert "no storage account is named" in one_message(cli("status", "--warehouse", "az://history"))
    (tmp_path / "pod-token").write_text("pod-token")
    token = {"accessToken": "az login", "expiresOn": "2999-01-01 00:00:00.000000", "tokenType": "Bearer"}
    (tmp_path / "az").write_text(f"#!/bin/sh\necho '{json.dumps(token)}'\n")
    (tmp_path / "az").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    with serving(answer) as url:
        pod = {"CLIENT_ID": "c", "TENANT_ID": "t", "FEDERATED_TOKEN_FILE": "pod-token", "AUTHORITY_HOST": url}
        # The managed identity's address is always this server's, so that no mistake reaches for the cloud's own.
        always = {"STORAGE_ACCOUNT": "fleet", "STORAGE_ENDPOINT": url, "MSI_ENDPOINT": f"{url}/token"}
        chosen = {"workload identity": pod, "managed identity": {"CLIENT_ID": "c"}, "az login": {}}[login]
        for name, value in (always | chosen).items():
            monkeypatch.setenv(f"AZURE_{name}", value)
        assert not Warehouse("az://history").storage.exists()
    assert sent == {f"Bearer {login}"}


@pytest.mark.parametrize(("scheme", "extra"), [("s3", "s3"), ("gs", "gcs"), ("az", "azure")])
def test_a_missing_extra_and_a_wrong_location_are_named(cli, monkeypatch, scheme, extra):
    for wrong in ("", "/nodes", "user:secret@bucket", "bucket/a//b", "bucket/../b"):
        assert cli("status", "--warehouse", f"{scheme}://{wrong}").exit_code == 2, wrong
    monkeypatch.setitem(sys.modules, f"nodeledger.warehouse.{extra}", None)
    assert f"Install nodeledger[{extra}]" in one_message(cli("status", "--warehouse", f"{scheme}://bucket"))
