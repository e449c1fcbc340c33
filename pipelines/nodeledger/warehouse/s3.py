"""`s3://`: the login, region, endpoint and certificates are found by botocore, as the AWS tools find them."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from botocore.configprovider import ConfiguredEndpointProvider
from botocore.credentials import RefreshableCredentials
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import Session
from obstore.store import S3Store

from nodeledger.errors import NodeledgerError
from nodeledger.warehouse.objects import ObjectStorage

if TYPE_CHECKING:
    from obstore.store import S3Credential

_WRONG_REGION = ("redirect without LOCATION", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException")
_OLD_LOGIN = ("ExpiredToken", "InvalidToken", "InvalidAccessKeyId", "403 Forbidden", "400 Bad Request")


class S3Storage(ObjectStorage):
    _bucket_region: str | None = None

    def _connect(self) -> S3Store:
        self._session = session = Session()
        try:
            # botocore alone of the AWS tools passes over AWS_REGION.
            region = self._bucket_region or os.environ.get("AWS_REGION") or session.get_config_variable("region")
            session.set_config_variable("region", region or "us-east-1")
            self._endpoint, authorities = _endpoint(session), session.get_config_variable("ca_bundle")
            credentials = session.get_credentials()
        except (BotoCoreError, ClientError, OSError) as error:
            raise NodeledgerError(f"{self.location}: the AWS login failed: {error}") from None
        if credentials is None:
            raise NodeledgerError(
                f"{self.location}: no AWS credentials were found. Set AWS_PROFILE or AWS_ACCESS_KEY_ID."
            )
        settings: dict[str, Any] = {"endpoint": self._endpoint} if self._endpoint else {}
        if self._endpoint and self._endpoint.startswith("http://"):
            settings["client_options"] = {"allow_http": True}
        elif authorities:
            settings["client_options"] = {"root_certificate": self._certificates(authorities)}
        return S3Store(
            self._bucket,
            region=session.get_config_variable("region"),
            credential_provider=_Login(credentials),
            conditional_put="etag",
            **settings,
            **self._options,
        )

    def _is_mended_by_connecting(self, error: Exception) -> bool:
        """The bucket may be in another region, and another program may have put new keys in the credentials file."""
        if any(sign in str(error) for sign in _WRONG_REGION):
            self._bucket_region = self._find_region()
            return self._bucket_region is not None
        return any(sign in str(error) for sign in _OLD_LOGIN)

    def _find_region(self) -> str | None:
        try:
            answer = self._session.create_client("s3", endpoint_url=self._endpoint).head_bucket(Bucket=self._bucket)
        except ClientError as refusal:  # A refusal names the region too.
            answer = refusal.response
        except BotoCoreError:
            return None
        region: str | None = answer["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region")
        return region

    def _certificates(self, file: str) -> bytes:
        try:
            content = Path(file).expanduser().read_bytes()
            cause = None if b"-----BEGIN CERTIFICATE-----" in content else "it holds no PEM certificate"
        except OSError as error:
            cause = error.strerror
        if cause:
            raise NodeledgerError(f"{self.location}: {file}, from AWS_CA_BUNDLE or ca_bundle, cannot be used: {cause}.")
        return content


def _endpoint(session: Session) -> str | None:
    if session.get_config_variable("ignore_configured_endpoint_urls"):
        return None
    configured = ConfiguredEndpointProvider(session.full_config, session.get_scoped_config(), "s3").provide()
    return configured or os.environ.get("AWS_ENDPOINT")


class _Login:
    """obstore's own adapter holds keys for half an hour, whenever they expire."""

    refresh_threshold = timedelta()

    def __init__(self, credentials: Any) -> None:
        self._credentials = credentials

    def __call__(self) -> "S3Credential":
        keys = self._credentials.get_frozen_credentials()  # It renews keys that are near their end.
        is_ending = isinstance(self._credentials, RefreshableCredentials) and self._credentials.refresh_needed(180)
        return {
            "access_key_id": keys.access_key,
            "secret_access_key": keys.secret_key,
            "token": keys.token,
            "expires_at": datetime.now(UTC) + timedelta(seconds=0 if is_ending else 60),
        }
