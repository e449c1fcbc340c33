"""Range queries to the Prometheus HTTP API, which Thanos, Mimir and VictoriaMetrics also serve."""

import re
from collections.abc import Iterator, Mapping
from os import PathLike, fspath
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

import msgspec
import requests
from msgspec import Raw, Struct, field
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth
from urllib3 import Retry

from nodeledger.errors import NodeledgerError, UsageError

MAX_RESPONSE_BYTES = 256 << 20
_SECONDS = 150
"""Prometheus gives up on a query after two minutes, and should be the one to say so."""
# Each server passes over the parameters of the others. They refuse a partial answer, which would end nodes, and keep
# VictoriaMetrics from moving the steps or carrying a sample over a whole step.
_EXACT = {"partial_response": "false", "deny_partial_response": "1", "nocache": "1", "max_lookback": "5m"}
_HEADER_NAME = re.compile(r"[\w-]+", re.ASCII)


class Run(NamedTuple):
    """Consecutive steps at which a series has one value. They are numbered from the query's first."""

    first: int
    last: int
    value: str
    labels: dict[str, str]


class _Series(Struct):
    metric: dict[str, str]
    values: Raw


class _Data(Struct):
    result: list[_Series]


class _Reply(Struct, rename="camel"):
    status: str
    data: _Data | None = None
    error: str = ""
    warnings: list[str] = field(default_factory=list)
    is_partial: bool = False


_decode_samples = msgspec.json.Decoder(list[tuple[float, str]]).decode
_decode_sample = msgspec.json.Decoder(tuple[float, str]).decode


class Prometheus:
    """Used in a `with` block. No message has a credential."""

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        user: str | None = None,
        headers: Mapping[str, str] | None = None,
        ca_file: str | PathLike[str] | None = None,
    ) -> None:
        try:
            parts = urlsplit(url)
            is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.query
        except ValueError:
            is_url = False
        if not is_url:
            raise UsageError("The URL is not one of a Prometheus server. Write it like http://localhost:9090.")
        login, _, self.host = parts.netloc.rpartition("@")
        base = re.sub(r"(/api/v1(/query(_range)?)?)?/*$", "", parts.path, count=1)
        self._url = f"{parts.scheme}://{self.host}{base}/api/v1/query_range"
        user = user or unquote(login)
        if token and user:
            raise UsageError("Give a token or a user, not both.")
        self._headers = {name.strip(): value.strip() for name, value in (headers or {}).items()}
        self._headers |= {"Authorization": f"Bearer {token.strip()}"} if token else {}
        for name, value in self._headers.items():
            if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
                raise UsageError('A header or the token is not one line of ASCII. Write a header like "Name: value".')
        name, _, password = user.partition(":")
        self._basic = HTTPBasicAuth(name.encode(), password.encode()) if user else None
        self._secrets = [text for text in (password, (token or "").strip(), *self._headers.values()) if len(text) > 3]
        self._verify = fspath(ca_file) if ca_file else True
        self._session = requests.Session()
        retry = Retry(total=3, backoff_factor=0.3, status_forcelist=(429, 502, 503, 504), raise_on_status=False)
        self._session.mount(f"{parts.scheme}://", HTTPAdapter(max_retries=retry))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._session.close()

    def runs(self, query: str, steps: range) -> list[Run]:
        """`steps` are in seconds since 1970."""
        parameters = {"query": query, "start": steps[0], "end": steps[-1], "step": steps.step, **_EXACT}
        status, body = self._get({name: str(value) for name, value in parameters.items()})
        if status in (401, 403):
            raise self._error(f"it refused the login (HTTP {status}). Check --token, --user and --header.")
        try:
            reply = msgspec.json.decode(body, type=_Reply)
            if reply.status != "success" or reply.data is None:
                raise self._error(f"it refused the query {query}: {reply.error}")
            if reply.is_partial or reply.warnings:
                cause = "; ".join(reply.warnings) or "a part of it is down"
                raise self._error(f"its answer may lack nodes, which would count as deleted: {cause}")
            return [run for series in reply.data.result for run in self._runs(series, steps)]
        except (ValueError, RecursionError):
            raise self._error(
                f"it answered HTTP {status}, and not as the Prometheus API does. Check the URL and its path."
            ) from None

    def _get(self, parameters: dict[str, str]) -> tuple[int, bytearray]:
        body = bytearray()
        try:
            # A redirect would take the headers to another host.
            with self._session.get(
                self._url,
                params=parameters,
                auth=self._sign,
                verify=self._verify,
                timeout=_SECONDS,
                allow_redirects=False,
                stream=True,
            ) as response:
                for block in response.iter_content(1 << 20):
                    body += block
                    if len(body) > MAX_RESPONSE_BYTES:
                        raise self._error(
                            f"an answer is over {MAX_RESPONSE_BYTES >> 20} MB. Narrow it with --selector."
                        )
                return response.status_code, body
        except requests.exceptions.SSLError as error:
            raise self._error(f"TLS failed: {_cause(error)}. If it has a CA of its own, give --ca-file.") from None
        except OSError as error:
            raise self._error(f"it cannot be reached: {_cause(error)}") from None

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers.update(self._headers)
        return self._basic(request) if self._basic else request

    def _runs(self, series: _Series, steps: range) -> Iterator[Run]:
        def number(time: float) -> int:
            if time != int(time) or int(time) not in steps:
                raise self._error("it moved the steps to times that were not asked for. Try another --step.")
            return steps.index(int(time))

        # Nearly every series has one value and no hole, and that shows without reading each sample.
        text = bytes(series.values)
        if count := text.count(b"[") - 1:
            start, value = _decode_sample(text[text.index(b"[", 1) : text.index(b"]") + 1])
            end, _ = _decode_sample(text[text.rindex(b"[") : text.rindex(b"]")])
            if number(end) - number(start) + 1 == count == text.count(f'"{value}"'.encode()):
                yield Run(number(start), number(end), value, series.metric)
                return
        run = None
        for time, value in _decode_samples(text):
            at = number(time)
            if run and (run.last + 1, run.value) != (at, value):
                yield run
                run = None
            run = Run(run.first if run else at, at, value, series.metric)
        if run:
            yield run

    def _error(self, cause: str) -> NodeledgerError:
        for secret in self._secrets:
            cause = cause.replace(secret, "<redacted>")
        return NodeledgerError(f"{self.host}: {cause[:1000]}")


def _cause(error: BaseException) -> str:
    """The innermost error, since each of the libraries' own repeats the whole URL."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(error)
