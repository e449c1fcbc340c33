"""`gs://`: Google Cloud Storage through its own API, whose conditional write compares an object's generation."""

import json
import os
from datetime import timedelta
from typing import Any

from obstore.store import GCSStore

from nodeledger.errors import NodeledgerError
from nodeledger.warehouse.objects import ObjectStorage

_SCOPE = "https://www.googleapis.com/auth/devstorage.read_write"
_OBSTORE_LOGINS = (
    "GOOGLE_SERVICE_ACCOUNT",
    "GOOGLE_SERVICE_ACCOUNT_PATH",
    "GOOGLE_SERVICE_ACCOUNT_KEY",
    "GOOGLE_BEARER_TOKEN",
    "GOOGLE_SKIP_SIGNATURE",
)
# Given no account, obstore reads the default credentials file even if it will not use it, and refuses some types.
_NO_ACCOUNT = json.dumps({"disable_oauth": True, "client_email": "", "private_key": "", "private_key_id": ""})


class GCSStorage(ObjectStorage):
    def _connect(self) -> GCSStore:
        settings: dict[str, Any] = {}
        if emulator := os.environ.get("STORAGE_EMULATOR_HOST"):
            settings["base_url"] = (emulator if "://" in emulator else f"http://{emulator}").rstrip("/")
        if not any(map(os.environ.get, _OBSTORE_LOGINS)):
            settings["service_account_key"] = _NO_ACCOUNT
            settings |= {"skip_signature": True} if emulator else {"credential_provider": self._default_login()}
        # Google takes one write a second to a name, such as the manifest's, and answers 429 to the others.
        backoff = {"init_backoff": timedelta(seconds=0.6), "max_backoff": timedelta(seconds=3), "base": 2}
        self._options["retry_config"] |= {"max_retries": 10, "backoff": backoff}
        # Google's own address is https. Any other is the user's choice, and may be named inside the account's file.
        return GCSStore(self._bucket, client_options={"allow_http": True}, **settings, **self._options)

    def _default_login(self) -> Any:
        """google-auth knows every type of Application Default Credentials, such as federation from another cloud."""
        import google.auth
        from google.auth.exceptions import GoogleAuthError
        from obstore.auth.google import GoogleCredentialProvider

        try:
            credentials, _ = google.auth.default(default_scopes=[_SCOPE])
        except GoogleAuthError as error:
            raise NodeledgerError(
                f'{self.location}: the Google login failed. Run "gcloud auth application-default login", or set '
                f"GOOGLE_APPLICATION_CREDENTIALS. {error.args[0]}"
            ) from None
        return GoogleCredentialProvider(credentials)
