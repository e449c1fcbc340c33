"""GET, and nothing else, from one cluster: within a deadline, with bounded retries and bounded size."""

import random
import ssl
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from tempfile import SpooledTemporaryFile
from typing import Any, Self, TypeVar
from urllib.parse import unquote, urlencode

import msgspec
import urllib3
from urllib3 import BaseHTTPResponse, exceptions

from nodeledger.extract.api.clock import ServerClock, http_date
from nodeledger.extract.api.deadline import Deadline
from nodeledger.extract.api.failure import Failure, quote
from nodeledger.extract.api.login import Access, Logins
from nodeledger.extract.api.targets import Target
from nodeledger.extract.files.refusals import MAX_OBJECT_BYTES

T = TypeVar("T")
Query = dict[str, str | int]

ATTEMPTS = 4
"""A 429 is not counted: it is tried again until the deadline."""
BACKOFF_SECONDS = 0.25
MAX_RESPONSE_BYTES = 512 << 20
"""After decompression."""
_MOST_DOUBLINGS = 4
_IN_MEMORY_BYTES = 16 << 20
_CONNECT_SECONDS = 15
_CHUNK = 1 << 20
_HEADERS = {"Accept": "application/json", "User-Agent": "nodeledger"}


class Status(msgspec.Struct):
    """The body of an error, and of a watch's ERROR event."""

    code: int = 500
    message: str = ""


class Client:
    """For one thread. It logs in at the first request, and again when the credential expires or gets a 401."""

    def __init__(self, target: Target, logins: Logins) -> None:
        self._target, self._logins = target, logins
        self._access: Access | None = None
        self._pool = urllib3.PoolManager()
        self.clock = ServerClock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.clear()

    def get(self, path: str, query: Query, deadline: Deadline, parse: Callable[[bytes], T]) -> T:
        """Fetch and parse a body. `parse` may raise a Failure that asks for another try."""

        def fetch() -> bytes:
            # An endless or huge body waits on disk, so that many at once cannot exhaust the memory.
            with (
                self._reading(self._send(path, query, deadline)) as chunks,
                SpooledTemporaryFile(_IN_MEMORY_BYTES) as body,
            ):
                for chunk in chunks:
                    deadline.left()
                    body.write(chunk)
                    if body.tell() > MAX_RESPONSE_BYTES:
                        raise too_large("one response", MAX_RESPONSE_BYTES)
                body.seek(0)
                return body.read()

        try:
            return self._retrying(lambda: parse(deadline.run(fetch)), deadline)
        except OSError as error:
            raise Failure(
                "too_large", f"a response does not fit in the temporary folder: {error.strerror}. Lower page_size."
            ) from None

    def ask(self, path: str, shape: type[T], deadline: Deadline) -> T | None:
        """For an answer that the caller can do without: None after any failure."""
        with suppress(Failure, ValueError, RecursionError):
            return self.get(path, {}, deadline, msgspec.json.Decoder(shape).decode)
        return None

    def lines(self, path: str, query: Query, deadline: Deadline, seconds: float) -> Generator[bytes, None, None]:
        """Open a stream now, within the deadline, and return its lines as they come. It must end within `seconds`."""
        response = self._retrying(
            lambda: deadline.run(lambda: self._send(path, query, deadline.afresh(seconds))), deadline
        )
        reading = deadline.afresh(seconds)

        def split() -> Generator[bytes, None, None]:
            rest = b""
            with self._reading(response) as chunks:
                for chunk in chunks:
                    reading.left()
                    *whole, rest = (rest + chunk).split(b"\n")
                    yield from filter(bytes.strip, whole)
                    if len(rest) > MAX_OBJECT_BYTES:
                        raise too_large("one watch event", MAX_OBJECT_BYTES)

        return split()

    def quote(self, text: object) -> str:
        return quote(text, self._access.secrets if self._access else ())

    def refusal(self, status: Status, retry_after: str = "") -> Failure:
        said = f"HTTP {status.code}" + (f": {self.quote(status.message)}" if status.message else "")
        wait = float(retry_after) if retry_after.isdecimal() else 0
        if until := http_date(retry_after):
            wait = max(0, (until - self.clock.now()).total_seconds())
        match status.code:
            case 401:
                renewal = self._access.renewal if self._access else ""
                return Failure("unauthorized", f"the server refused the credentials ({said}). {renewal}")
            case 403:
                return Failure(
                    "forbidden", f'forbidden ({said}). "nodeledger init --dry-run" shows the rights to ask for.'
                )
            case 404:
                return Failure("not_found", f"the list was not found ({said}). Check the kubeconfig's server.")
            case 410:
                return Failure("expired", f"the list kept expiring before its last page ({said}). Raise page_size.")
            case 429:
                return Failure("throttled", f"the server has too many requests ({said}). Try later.", retry_after=wait)
            case code if code >= 500 or code == 408:
                return Failure("server_error", f"the server failed ({said}). Try later.", retry_after=wait)
            case code if 300 <= code < 400:
                said += ", a redirect, which is never followed"
        return Failure("bad_response", f"the server's answer is not a list ({said}). Check the kubeconfig's server.")

    def _retrying(self, request: Callable[[], T], deadline: Deadline) -> T:
        failures, throttles, renewed = 0, 0, False
        while True:
            if not self._access or (self._access.issued and self._access.issued.is_expiring()):
                self._log_in(deadline)
            try:
                return request()
            except Failure as failure:
                if failure.error_class == "unauthorized" and not renewed:
                    renewed = True
                    self._log_in(deadline)
                    continue
                if failure.error_class == "throttled":
                    throttles += 1
                else:
                    failures += 1
                if failure.retry_after is None or failures == ATTEMPTS:
                    raise
                # A server that says how long to wait is taken at its word, with a little jitter.
                doublings = 0 if failure.retry_after else min(failures + throttles - 1, _MOST_DOUBLINGS)
                pause = failure.retry_after + BACKOFF_SECONDS * 2**doublings * random.uniform(0.5, 1)
                if pause >= deadline.left():
                    raise
                deadline.sleep(pause)

    def _log_in(self, deadline: Deadline) -> None:
        access = self._logins.access(self._target, deadline, rejected=self._access)
        self._pool.clear()
        self._pool = _pool(access)
        self._access = access

    def _send(self, path: str, query: Query, deadline: Deadline) -> BaseHTTPResponse:
        assert self._access
        timeout = urllib3.Timeout(connect=min(_CONNECT_SECONDS, deadline.left()), read=deadline.left() + 1)
        with self._explained():
            response = self._pool.urlopen(
                "GET",
                self._access.server + path + (f"?{urlencode(query)}" if query else ""),
                headers=self._access.headers | _HEADERS,
                timeout=timeout,
                retries=False,
                redirect=False,
                preload_content=False,
            )
        self.clock.read(response.headers.get("Date", ""))
        if response.status == 200:
            return response
        message = ""
        with suppress(ValueError, RecursionError, exceptions.HTTPError):
            message = msgspec.json.decode(response.read(1 << 16), type=Status).message
        _release(response)
        raise self.refusal(Status(response.status, message), response.headers.get("Retry-After", ""))

    @contextmanager
    def _reading(self, response: BaseHTTPResponse) -> Iterator[Iterator[bytes]]:
        def chunks() -> Iterator[bytes]:
            with self._explained():
                while chunk := response.read1(_CHUNK, decode_content=True):
                    yield chunk

        try:
            yield chunks()
        finally:
            _release(response)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        assert self._access
        server = self._access.server
        try:
            yield
        except exceptions.DecodeError:
            raise Failure("bad_response", "the answer's compression is damaged. Try later.", retry_after=0) from None
        except exceptions.ReadTimeoutError:
            raise Failure("timeout", f"{server} timed out. Check the network.", retry_after=0) from None
        except (exceptions.HTTPError, OSError, ValueError) as error:
            cause = _root(error)
            said = self.quote(getattr(cause, "verify_message", None) or getattr(cause, "strerror", None) or cause)
            is_cut = isinstance(cause, ssl.SSLEOFError | ssl.SSLZeroReturnError)
            if isinstance(error, exceptions.SSLError) and not is_cut:
                raise Failure(
                    "tls", f"TLS with {server} failed: {said}. Check the kubeconfig's certificates and server."
                ) from None
            route = " through the proxy" if self._access.proxy else ""
            raise Failure(
                "timeout" if isinstance(cause, TimeoutError) else "connection",
                f"the connection to {server}{route} failed: {said}. Check the network, and that the cluster exists.",
                retry_after=0,
            ) from None


def too_large(what: str, limit: int) -> Failure:
    return Failure("too_large", f"{what} is over the limit of {limit >> 20:,} MiB. Check the server and page_size.")


def _release(response: BaseHTTPResponse) -> None:
    """A connection that was read to its end is back in the pool already. Any other must not be used again."""
    response.close()
    response.release_conn()


def _root(error: BaseException) -> BaseException:
    inner = [each for each in (error.__cause__, *error.args) if isinstance(each, BaseException)]
    return _root(inner[0]) if inner else error


def _pool(access: Access) -> urllib3.PoolManager:
    options: dict[str, Any] = {}
    if access.tls:
        options = {"ssl_context": access.tls, "cert_reqs": access.tls.verify_mode}
        options["server_hostname"] = access.tls_server_name
        if access.tls.verify_mode == ssl.CERT_NONE:  # The kubeconfig asked for it.
            warnings.filterwarnings("ignore", category=exceptions.InsecureRequestWarning)
    if not access.proxy:
        return urllib3.PoolManager(**options)
    try:
        proxy = urllib3.util.parse_url(access.proxy if "://" in access.proxy else f"http://{access.proxy}")
        login, address = unquote(proxy.auth or ""), proxy._replace(auth=None)
        user, _, password = login.partition(":")
        access.secrets.append(password)
        if proxy.scheme in ("socks5", "socks5h"):
            from urllib3.contrib.socks import SOCKSProxyManager

            # The "h" has the proxy resolve names, as it does for kubectl.
            return SOCKSProxyManager(address._replace(scheme="socks5h").url, user or None, password or None, **options)
        headers = urllib3.make_headers(proxy_basic_auth=login or None)
        return urllib3.ProxyManager(address.url, proxy_headers=headers, **options)
    except (TypeError, ValueError):
        raise Failure(
            "config", "the proxy is not an http, https or socks5 address. Fix proxy-url or HTTPS_PROXY."
        ) from None
