"""Microsoft's own emulator of Azure Blob Storage on loopback: Azurite. A pytest plugin."""

import base64
import hmac
import os
import shutil
import subprocess
import uuid
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
import urllib3

from tests.support.apiserver import eventually
from tests.support.services import free_port, is_open, running

ACCOUNT, KEY, CONTAINER = "fleet", base64.b64encode(b"test-account-key").decode(), "history"


def shared_access_signature(key=KEY):
    """An account SAS for every operation on blobs, as a query string."""
    end = (datetime.now(UTC) + timedelta(days=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    signed = "\n".join([ACCOUNT, "rwdlac", "b", "sco", "", end, "", "", "2019-12-12", ""])
    signature = base64.b64encode(hmac.digest(base64.b64decode(key), signed.encode(), "sha256")).decode()
    return urlencode({"sv": "2019-12-12", "ss": "b", "srt": "sco", "sp": "rwdlac", "se": end, "sig": signature})


@pytest.fixture(scope="session")
def azure_endpoint(tmp_path_factory):
    if not shutil.which("azurite-blob"):
        pytest.skip("no Azure emulator: put npm's azurite on PATH")
    port = free_port()
    flags = f"--blobHost 127.0.0.1 --blobPort {port} --disableTelemetry --inMemoryPersistence --skipApiVersionCheck"
    environment, folder = os.environ | {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}, tmp_path_factory.mktemp("azurite")
    with running("azurite-blob", *flags.split(), "--silent", env=environment, cwd=folder, stdout=subprocess.DEVNULL):
        eventually(lambda: is_open(port), 120)
        endpoint = f"http://127.0.0.1:{port}/{ACCOUNT}"
        made = urllib3.request("PUT", f"{endpoint}/{CONTAINER}?restype=container&{shared_access_signature()}")
        assert made.status == 201, made.data
        yield endpoint


@pytest.fixture
def azure_warehouse(azure_endpoint, monkeypatch):
    """An az:// location that holds nothing yet, with a connection string for it and none of the developer's logins."""
    for name in [name for name in os.environ if name.startswith("AZURE_")]:
        monkeypatch.delenv(name)
    connection = f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={azure_endpoint};"
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", connection)
    monkeypatch.setenv("AZURE_MSI_ENDPOINT", f"{azure_endpoint}/no-identity")  # In place of the cloud's own address.
    return f"az://{CONTAINER}/{uuid.uuid4().hex}"
