"""`az://`: Azure Blob Storage. obstore reads its own variables; those of Microsoft's tools are added here."""

import os
import shutil
from typing import Any

from obstore.store import AzureStore

from nodeledger.errors import NodeledgerError
from nodeledger.warehouse.objects import ObjectStorage

_VARIABLES = {
    "AZURE_STORAGE_ACCOUNT": "account_name",
    "AZURE_STORAGE_KEY": "account_key",
    "AZURE_STORAGE_SERVICE_ENDPOINT": "endpoint",
    "IDENTITY_ENDPOINT": "msi_endpoint",
}
_CONNECTION_PARTS = {
    "accountname": "account_name",
    "accountkey": "account_key",
    "sharedaccesssignature": "sas_key",
    "blobendpoint": "endpoint",
    "usedevelopmentstorage": "use_emulator",
}
_OBSTORE_LOGINS = (
    *(f"AZURE_STORAGE_{name}" for name in ("ACCOUNT_KEY", "ACCESS_KEY", "MASTER_KEY", "SAS_KEY", "SAS_TOKEN", "TOKEN")),
    *(f"AZURE_{name}" for name in ("CLIENT_ID", "STORAGE_CLIENT_ID", "OBJECT_ID", "MSI_RESOURCE_ID")),
    *(f"AZURE_{name}" for name in ("CREDENTIAL_TYPE", "USE_AZURE_CLI", "SKIP_SIGNATURE", "STORAGE_USE_EMULATOR")),
    "IDENTITY_ENDPOINT",
)


class AzureStorage(ObjectStorage):
    bucket_word = "container"

    def _connect(self) -> AzureStore:
        environment = os.environ
        settings: dict[str, Any] = {key: environment[name] for name, key in _VARIABLES.items() if environment.get(name)}
        settings |= _connection_settings(environment.get("AZURE_STORAGE_CONNECTION_STRING", ""))
        is_emulated = "use_emulator" in settings or environment.get("AZURE_STORAGE_USE_EMULATOR")
        if not ("account_name" in settings or environment.get("AZURE_STORAGE_ACCOUNT_NAME") or is_emulated):
            raise NodeledgerError(
                f"{self.location}: no storage account is named. "
                "Set AZURE_STORAGE_ACCOUNT or AZURE_STORAGE_CONNECTION_STRING."
            )
        has_login = settings.keys() & {"account_key", "sas_key", "use_emulator"} or any(
            map(environment.get, _OBSTORE_LOGINS)
        )
        if not has_login and shutil.which("az"):  # Without it, obstore asks for the machine's managed identity.
            settings["use_azure_cli"] = True
        # Azure's own address is https. Any other is the user's choice.
        return AzureStore(self._bucket, client_options={"allow_http": True}, **settings, **self._options)


def _connection_settings(text: str) -> dict[str, str]:
    parts = {name.strip().lower(): value.strip() for name, _, value in (p.partition("=") for p in text.split(";"))}
    settings = {key: parts[name] for name, key in _CONNECTION_PARTS.items() if parts.get(name)}
    if "endpoint" in settings:  # A string with a signature names the account only in its address.
        settings.setdefault("account_name", settings["endpoint"].partition("://")[2].partition(".")[0])
    elif "account_name" in settings and parts.get("endpointsuffix"):
        settings["endpoint"] = f"https://{settings['account_name']}.blob.{parts['endpointsuffix']}"
    return settings
