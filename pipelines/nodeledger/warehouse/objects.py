"""A warehouse in a bucket. Writers take no lock: of two that race, the conditional PUT lets one commit."""

import io
import json
import re
import threading
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import gettempdir
from typing import IO, TYPE_CHECKING, Any, TypeVar

from fsspec import AbstractFileSystem
from obstore import exceptions

from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.warehouse.scratch import scratch_in
from nodeledger.warehouse.storage import MANIFEST, Conflict

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from obstore.store import ObjectStore

T = TypeVar("T")
_PROTOCOL = "nodeledger"


class ObjectStorage(ABC):
    """The clouds differ only in how they are connected to."""

    folder: Path | None = None
    bucket_word = "bucket"

    def __init__(self, location: str) -> None:
        self.location = location.rstrip("/")
        scheme, _, rest = location.partition("://")
        self._bucket, _, prefix = rest.rstrip("/").partition("/")
        if not re.fullmatch(r"[\w.$-]+", self._bucket, re.ASCII):
            raise UsageError(f"{location} names no {self.bucket_word}. Write {scheme}://{self.bucket_word}/prefix.")
        if prefix and ({"", ".", ".."} & set(prefix.removeprefix("/").split("/")) or not prefix.isprintable()):
            raise UsageError(f'{location}: a prefix cannot hold "//", a "." or ".." part, or a control character.')
        retries = {"max_retries": 5, "retry_timeout": timedelta(seconds=60)}
        self._options: dict[str, Any] = {"prefix": prefix or None, "retry_config": retries}
        self._is_probed, self._probing = False, threading.Lock()
        with self._plain_errors():
            self._store = self._connect()

    @abstractmethod
    def _connect(self) -> "ObjectStore": ...

    def _is_mended_by_connecting(self, error: Exception) -> bool:
        """Whether a request that failed is worth one more try on a new connection."""
        return False

    def exists(self) -> bool:
        return self._ask(lambda store: any(store.list(chunk_size=1)))

    def read(self, name: str) -> bytes:
        return self._ask(lambda store: bytes(store.get(name).bytes()))

    def size(self, name: str) -> int:
        return self._ask(lambda store: store.head(name)["size"])

    def read_range(self, name: str, start: int, end: int) -> bytes:
        return self._ask(lambda store: bytes(store.get_range(name, start=start, end=end)))

    def open(self, name: str) -> IO[bytes]:
        return io.BufferedReader(_Object(self, name, self.size(name)), 64 << 10)

    def put(self, name: str, content: IO[bytes]) -> None:
        whole = content.read()
        self._ask(lambda store: store.put(name, whole))

    def adopt(self, name: str, path: Path) -> None:
        self._require_conditions()
        self._ask(lambda store: store.put(name, path))

    def fetch(self, name: str, path: Path) -> None:
        path.write_bytes(self.read(name))

    def move(self, name: str, to: str) -> None:
        self.put(to, io.BytesIO(self.read(name)))  # Azure may answer a copy before it has made it.
        self.delete([name])

    def copy(self, names: Mapping[str, str]) -> None:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self._copy, names.values(), names))

    def delete(self, names: list[str]) -> None:
        def delete_one(name: str) -> None:
            with suppress(FileNotFoundError):
                self._ask(lambda store: store.delete(name))

        try:
            if names:
                self._ask(lambda store: store.delete(names))
        except FileNotFoundError:  # Google and Azure stop at a name that another writer has just deleted.
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(delete_one, names))

    def sizes(self, prefix: str) -> dict[str, int]:
        return self._ask(
            lambda store: {item["path"]: item["size"] for page in store.list(prefix, chunk_size=1000) for item in page}
        )

    def read_manifest(self) -> tuple[bytes, str]:
        return self._read_with_token(MANIFEST)

    def replace_manifest(self, content: bytes, token: str | None) -> None:
        self._require_conditions()
        if not self._put_if(MANIFEST, content, token):
            raise Conflict

    def writing(self) -> AbstractContextManager[Path]:
        return self.scratch()

    def scratch(self) -> AbstractContextManager[Path]:
        return scratch_in(Path(gettempdir()))

    @contextmanager
    def settled(self) -> Iterator[None]:
        """There is no lock to wait for, so a recent commit is given a few seconds."""
        age = datetime.now(UTC) - self._ask(lambda store: store.head(MANIFEST)["last_modified"])
        time.sleep(min(5.0, max(0.0, 5 - age.total_seconds())))
        yield

    def publish(self, folder: str, files: Mapping[str, str]) -> None:
        wanted, found = {f"{folder}/{file}": name for file, name in files.items()}, self.sizes(f"{folder}/")
        self.copy({copy: name for copy, name in wanted.items() if copy not in found})
        self.delete(list(found.keys() - wanted.keys()))

    def url(self, name: str) -> str:
        return f"{_PROTOCOL}://{name}"

    def attach(self, connection: "DuckDBPyConnection") -> None:
        connection.register_filesystem(_DataFiles(self))

    def _copy(self, name: str, to: str) -> None:
        try:
            self._ask(lambda store: store.copy(name, to))
        except OSError:
            self.size(name)  # Some stores call a missing source a bad request.
            raise

    def _read_with_token(self, name: str) -> tuple[bytes, str]:
        def read(store: "ObjectStore") -> tuple[bytes, str]:
            result = store.get(name)
            # S3 and Azure compare the ETag, and Google the version.
            token = json.dumps({"e_tag": result.meta["e_tag"] or "", "version": result.meta["version"] or ""})
            return bytes(result.bytes()), token

        return self._ask(read)

    def _put_if(self, name: str, content: bytes, token: str | None) -> bool:
        """False if the object is no longer the one that the token was read from; with no token, if there is one."""

        def put(store: "ObjectStore") -> bool:
            try:
                store.put(name, content, mode="create" if token is None else json.loads(token))
            except (exceptions.PreconditionError, exceptions.AlreadyExistsError):
                return False
            return True

        return self._ask(put)

    def _require_conditions(self) -> None:
        """Asked once by each process. An answer kept in the warehouse would follow a copy of it to another store."""
        with self._probing:
            if not self._is_probed:
                self._probe()

    def _probe(self) -> None:
        name = f".probe-{uuid.uuid4().hex}"
        self.put(name, io.BytesIO(b"first"))
        try:
            fault = self._fault_in_conditions(name)
        finally:
            with suppress(OSError):  # It must not hide the finding.
                self.delete([name])
        if fault:
            raise NodeledgerError(
                f"{self.location}: this store {fault}, and without conditional writes two loaders can lose a commit. "
                "Nothing was committed, and snapshots stay in the inbox. Use a store that has them; for Google Cloud "
                "Storage, write gs:// in place of its S3 endpoint."
            )
        self._is_probed = True

    def _fault_in_conditions(self, name: str) -> str | None:
        _, token = self._read_with_token(name)
        try:
            if self._put_if(name, b"created again", None):
                return "ignores the condition on a PUT"
            # An answer may be lost and the PUT sent again, so only the content tells whether it was taken.
            if not self._put_if(name, b"second", token) and self.read(name) != b"second":
                return "refuses a conditional PUT whose condition holds"
            if self._put_if(name, b"stale", token):
                return "ignores the condition on a PUT"
        except OSError as error:
            if "501 Not Implemented" not in str(error):
                raise
            return "does not implement the conditional PUT"
        return None

    def _ask(self, request: Callable[["ObjectStore"], T]) -> T:
        with self._plain_errors():
            try:
                return request(self._store)
            except exceptions.BaseError as error:
                if not self._is_mended_by_connecting(error):
                    raise
                with suppress(NodeledgerError):  # Then the store's own refusal is reported.
                    self._store = self._connect()
                return request(self._store)

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.BaseError, FileNotFoundError) as error:
            cause = str(error).partition("\n\nDebug source")[0]
            code = re.search(r"<Code>(\w+)</Code>", cause)
            if code and code[1] in ("NoSuchBucket", "ContainerNotFound"):
                raise NodeledgerError(
                    f"{self.location}: there is no such {self.bucket_word}. Create it first."
                ) from None
            # An error's body can repeat the access key and the session token, and Azure's URL can hold a signature.
            cause = re.sub(r"\bsig=[^&\s]+", "sig=...", re.split(r"\ufeff?<\?xml|<Error>", cause)[0]).rstrip(": \n")
            if "InvalidCertificate" in str(error):
                cause += ": the server's certificate is not trusted"
            kind = FileNotFoundError if isinstance(error, FileNotFoundError | exceptions.NotFoundError) else OSError
            raise kind(f"{self.location}: {cause}{f' ({code[1]})' if code else ''}") from None


class _Object(io.RawIOBase):
    """An object read by ranges, so that a query fetches only the columns and row groups that it needs."""

    def __init__(self, storage: ObjectStorage, name: str, size: int) -> None:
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

    def __init__(self, storage: ObjectStorage) -> None:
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
