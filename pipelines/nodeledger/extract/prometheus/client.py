"""Range queries to the Prometheus HTTP API, which Thanos, Mimir and VictoriaMetrics also serve."""

import re
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike, fspath
from typing import Self
from urllib.parse import unquote, urlsplit

import msgspec
import requests
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import InvalidHeader

from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.extract.prometheus.replies import MovedSteps, Reply, Run

MAX_RESPONSE_BYTES = 256 << 20
RAW = 1
"""The resolution at which Thanos reads only scrapes. Its frontend drops a 0, and the querier may then choose means."""
_SECONDS = 150
"""Prometheus gives up on a query after two minutes, and should be the one to say so."""
_LONGEST_RANGE = 28 * 86400
"""Azure refuses over 32 days. Others are often set to 30, and count the lookback as part of the range."""
# Most servers pass over the parameters of the others. They refuse a partial answer, which would end nodes, and keep
# VictoriaMetrics from moving the steps or carrying a sample over a whole step.
_EXACT = {"partial_response": "false", "deny_partial_response": "1", "nocache": "1", "max_lookback": "5m"}
_HEADER_NAME = re.compile(r"[\w-]+", re.ASCII)
_REFUSED = (400, 413, 422)
_BUSY = (429, 500, 502, 503, 504)
_RETRIES = 10


class _Retry(Retry):
    def get_retry_after(self, response: BaseHTTPResponse) -> float:
        """Never less than the backoff, or a server that always asks for a second would use up the retries in ten."""
        asked = 0.0
        with suppress(InvalidHeader):
            asked = min(super().get_retry_after(response) or 0, 300)
        return max(asked, self.get_backoff_time())


# A busy server gets five minutes. A wrong address or certificate is reported at once.
_RETRY = _Retry(
    total=_RETRIES,
    connect=2,
    read=2,
    other=0,
    status_forcelist=_BUSY,
    backoff_factor=1,
    backoff_max=60,
    raise_on_status=False,
)


class _Refusal(Exception):
    """The server will not run the query as it was sent."""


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
        basic = b64encode(f"{name}:{password}".encode()).decode() if user else ""
        secrets = (basic, password, (token or "").strip(), *self._headers.values())
        self._secrets = [text for text in secrets if len(text) > 3]
        self._headers |= {"Authorization": f"Basic {basic}"} if basic else {}
        self._verify = fspath(ca_file) if ca_file else True
        self._session = requests.Session()
        self._session.mount(f"{parts.scheme}://", HTTPAdapter(max_retries=_RETRY))
        self._longest_range = _LONGEST_RANGE
        self._unknown_parameters: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._session.close()

    def runs(self, query: str, steps: range, resolution: int = RAW) -> list[Run]:
        """`steps` are in seconds since 1970. They are asked for in as many parts as the server needs.

        `resolution` is the longest window of downsampled data that Thanos may read, in seconds.
        """
        parts: list[list[Run]] = []
        done, most = 0, len(steps)
        while done < len(steps):
            part = steps[done : done + min(most, self._longest_range // steps.step + 1)]
            try:
                found = self._ask(query, part, resolution)
            except _Refusal as refusal:
                # Each server words its limits on time and samples differently, so any refusal is tried at half size.
                if len(part) == 1:
                    raise self._error(f"it refused the query {query}: {refusal}") from None
                self._longest_range = min(self._longest_range, (part[-1] - part[0]) // 2)
            except MovedSteps:
                # Mimir moves a start that is before its retention. A part that lies on one side of that is not moved.
                if len(part) == 1:
                    raise self._error(
                        "it moved the steps to times that were not asked for. Try another --step."
                    ) from None
                most = len(part) // 2
            else:
                parts.append([Run(first + done, last + done, value, labels) for first, last, value, labels in found])
                done, most = done + len(part), len(steps)
        return parts[0] if len(parts) == 1 else _joined(parts)

    def _ask(self, query: str, steps: range, resolution: int) -> list[Run]:
        wanted = _EXACT | {"max_source_resolution": f"{resolution}s"}
        optional = {name: value for name, value in wanted.items() if name not in self._unknown_parameters}
        times = {"start": str(steps[0]), "end": str(steps[-1]), "step": str(steps.step)}
        response, body = self._get({"query": query, **times, **optional})
        status, reply = response.status_code, Reply()
        with suppress(ValueError, RecursionError):
            reply = msgspec.json.decode(body, type=Reply)
            if reply.is_success and (reply.is_partial or reply.warnings or status == 206):
                cause = "; ".join(reply.warnings or ()) or "a part of it is down"
                raise self._error(f"its answer may lack nodes, which would count as deleted: {cause}")
            if reply.is_success and status == 200:
                return reply.runs(steps)
        is_text = response.headers.get("Content-Type", "").startswith("text/plain")
        said = reply.said or (body.decode(errors="replace").strip() if is_text else "") or response.reason
        if status in (401, 403):
            raise self._error(f"it refused the login (HTTP {status}). Check --token, --user and --header.")
        if status in _BUSY:
            state = "limiting the rate of queries" if status == 429 else "failing or unavailable"
            raise self._error(
                f"it is still {state} after {_RETRIES} retries. Run the same command later, and it resumes. "
                f"It answered HTTP {status}: {said}"
            )
        # Google refuses a parameter that it does not know, and names it.
        if status == 400 and (unknown := optional.keys() & re.findall(r"\w+", said)):
            self._unknown_parameters |= unknown
            return self._ask(query, steps, resolution)
        if status in _REFUSED or reply.status == "error":
            raise _Refusal(said)
        raise self._error(f"it answered HTTP {status}, and not as the Prometheus API does. Check the URL and its path.")

    def _get(self, parameters: dict[str, str]) -> tuple[requests.Response, bytearray]:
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
                return response, body
        except requests.exceptions.SSLError as error:
            raise self._error(f"TLS failed: {_cause(error)}. If it has a CA of its own, give --ca-file.") from None
        except OSError as error:
            raise self._error(f"it cannot be reached: {_cause(error)}") from None

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers.update(self._headers)
        return request

    def _error(self, cause: str) -> NodeledgerError:
        for secret in self._secrets:
            cause = cause.replace(secret, "<redacted>")
        return NodeledgerError(f"{self.host}: {cause[:1000]}")


def _joined(parts: list[list[Run]]) -> list[Run]:
    """The runs that one query would have given, since where a run starts decides between two exporters."""
    by_next_step: dict[object, Run] = {}
    for part in parts:
        for run in part:
            series = (frozenset(run.labels.items()), run.value)
            start = by_next_step.pop((series, run.first), run)
            by_next_step[series, run.last + 1] = start._replace(last=run.last)
    return list(by_next_step.values())


def _cause(error: BaseException) -> str:
    """The innermost error, since each of the libraries' own repeats the whole URL."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(error)
