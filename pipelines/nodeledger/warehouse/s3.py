"""A warehouse in an S3 bucket. Writers take no lock: of two that race, the conditional PUT lets one commit."""

import io
import os
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING, Any

from fsspec import AbstractFileSystem
from obstore import exceptions
from obstore.store import S3Store

from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.warehouse.storage import MANIFEST, Conflict

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_PROTOCOL = "nodeledger"
_CREDENTIAL_VARIABLES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)


class S3Storage:
    folder: Path | None = None

    def __init__(self, location: str) -> None:
        self.location = location.rstrip("/")
        bucket, _, prefix = self.location.removeprefix("s3://").partition("/")
        if not bucket or ":" in bucket:
            raise UsageError(f"{location} names no bucket. Write s3://bucket/prefix.")
        with self._plain_errors():
            self._store = S3Store(bucket, prefix=prefix or None, **_aws_settings(location))

    def exists(self) -> bool:
        with self._plain_errors():
            return any(self._store.list(chunk_size=1))

    def read(self, name: str) -> bytes:
        with self._plain_errors():
            return bytes(self._store.get(name).bytes())

    def size(self, name: str) -> int:
        with self._plain_errors():
            return self._store.head(name)["size"]

    def read_range(self, name: str, start: int, end: int) -> bytes:
        with self._plain_errors():
            return bytes(self._store.get_range(name, start=start, end=end))

    def open(self, name: str) -> IO[bytes]:
        return io.BufferedReader(_Object(self, name, self.size(name)), 64 << 10)

    def put(self, name: str, content: IO[bytes]) -> None:
        with self._plain_errors():
            self._store.put(name, content.read())

    def adopt(self, name: str, path: Path) -> None:
        with self._plain_errors():
            self._store.put(name, path)

    def move(self, name: str, to: str) -> None:
        with self._plain_errors():
            self._store.rename(name, to)

    def delete(self, names: list[str]) -> None:
        if names:
            with self._plain_errors():
                self._store.delete(names)

    def sizes(self, prefix: str) -> dict[str, int]:
        with self._plain_errors():
            return {item["path"]: item["size"] for page in self._store.list(prefix, chunk_size=1000) for item in page}

    def read_manifest(self) -> tuple[bytes, str]:
        with self._plain_errors():
            result = self._store.get(MANIFEST)
            token = result.meta["e_tag"] or ""
            return bytes(result.bytes()), token

    def replace_manifest(self, content: bytes, token: str | None) -> None:
        with self._plain_errors():
            try:
                self._store.put(MANIFEST, content, mode="create" if token is None else {"e_tag": token})
            except (exceptions.PreconditionError, exceptions.AlreadyExistsError):
                raise Conflict from None

    @contextmanager
    def writing(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix="nodeledger-") as scratch:
            yield Path(scratch)

    @contextmanager
    def settled(self) -> Iterator[None]:
        """There is no lock to wait for, so a recent commit is given a few seconds."""
        with self._plain_errors():
            age = datetime.now(UTC) - self._store.head(MANIFEST)["last_modified"]
        time.sleep(min(5.0, max(0.0, 5 - age.total_seconds())))
        yield

    def mirror(self, folder: str, files: Mapping[str, str]) -> None:
        wanted, found = {f"{folder}/{file}": name for file, name in files.items()}, self.sizes(f"{folder}/")
        with self._plain_errors(), ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda copy: self._store.copy(wanted[copy], copy), wanted.keys() - found.keys()))
        self.delete(list(found.keys() - wanted.keys()))

    def url(self, name: str) -> str:
        return f"{_PROTOCOL}://{name}"

    def attach(self, connection: "DuckDBPyConnection") -> None:
        connection.register_filesystem(_DataFiles(self))

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.BaseError, FileNotFoundError) as error:
            cause = str(error).partition("\n\nDebug source")[0]
            if "NoSuchBucket" in cause:
                raise NodeledgerError(f"{self.location}: there is no such bucket. Create it first.") from None
            if isinstance(error, FileNotFoundError | exceptions.NotFoundError):
                raise FileNotFoundError(f"{self.location}: {cause}") from None
            # An S3 error's body can repeat the access key and the session token.
            raise OSError(
                f"{self.location}: {cause.partition('<?xml')[0].partition('<Error>')[0].rstrip(': ')}"
            ) from None


def _aws_settings(location: str) -> dict[str, Any]:
    """obstore reads the AWS_ variables and roles by itself. Profiles and SSO are boto3's to read."""
    environment = os.environ
    settings: dict[str, Any] = {"retry_config": {"max_retries": 5, "retry_timeout": timedelta(seconds=60)}}
    endpoint = (
        environment.get("AWS_ENDPOINT_URL_S3") or environment.get("AWS_ENDPOINT_URL") or environment.get("AWS_ENDPOINT")
    )
    if not any(map(environment.get, _CREDENTIAL_VARIABLES)):
        import boto3
        from botocore.exceptions import BotoCoreError
        from obstore.auth.boto3 import Boto3CredentialProvider

        try:
            session = boto3.Session()
            if session.get_credentials() is None:
                raise NodeledgerError(
                    f"{location}: no AWS credentials were found. Set AWS_PROFILE or AWS_ACCESS_KEY_ID."
                )
            settings["credential_provider"] = Boto3CredentialProvider(session)
            endpoint = endpoint or session._session.get_scoped_config().get("endpoint_url")
        except BotoCoreError as error:
            raise NodeledgerError(f"{location}: the AWS login failed: {error}") from None
    if endpoint:
        settings |= {"endpoint": endpoint, "client_options": {"allow_http": endpoint.startswith("http://")}}
    return settings


class _Object(io.RawIOBase):
    """An object read by ranges, so that a query fetches only the columns and row groups that it needs."""

    def __init__(self, storage: S3Storage, name: str, size: int) -> None:
        self._storage, self._name, self._size, self._position = storage, name, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        end = min(self._position + len(buffer), self._size)
        content = self._storage.read_range(self._name, self._position, end) if end > self._position else b""
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)


class _DataFiles(AbstractFileSystem):  # type: ignore[misc]
    """DuckDB's way to the data files, which never change. Its own S3 extension would have to be downloaded."""

    protocol = _PROTOCOL
    cachable = False

    def __init__(self, storage: S3Storage) -> None:
        super().__init__()
        self._storage = storage
        self._size = cache(storage.size)

    def glob(self, path: str, **options: Any) -> list[str]:
        return [self._strip_protocol(path)]

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        name = self._strip_protocol(path)
        return {"name": name, "size": self._size(name), "type": "file"}

    def modified(self, path: str) -> datetime:
        return datetime(2000, 1, 1, tzinfo=UTC)

    def _open(self, path: str, mode: str = "rb", **options: Any) -> IO[bytes]:
        if mode != "rb":
            raise PermissionError(f"{path} is read-only")
        return io.BufferedReader(_Object(self._storage, path, self._size(path)), 64 << 10)
