"""Why one cluster could not be read, in words that hold no credential."""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec.structs import replace

from nodeledger.text import storable
from nodeledger.warehouse.attempt import Attempt

ErrorClass = Literal[
    "config",
    "login",
    "unauthorized",
    "forbidden",
    "not_found",
    "expired",
    "throttled",
    "server_error",
    "connection",
    "tls",
    "timeout",
    "bad_response",
    "too_large",
]

_HIDDEN = "[hidden]"
_LONGEST = 400
_CREDENTIAL = re.compile(
    r"""(?sx)
      -----BEGIN.*?(?:-----END[^-]*-----|$)
    | \b(?:eyJ|ya29\.|k8s-aws-v1\.|sha256~)[\w.~+/=-]{8,}
    | (?<=://)[^\s/@]+(?=@)
    | (?P<lead>(?i:\b(?:bearer|basic)\s+|(?:token|secret|password|key)\w{0,12}["']?\s?[:=]\s?["']?))
      (?![A-Z]?[a-z]+\b[\s.,:])[^\s"',]{6,}
    """
)


class Failure(Exception):
    """Fails one cluster, or one kind in it. The message is whole sentences, and does not name the cluster."""

    def __init__(self, error_class: ErrorClass, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.error_class = error_class
        self.retry_after = retry_after
        """Set when trying again may help: the least number of seconds to wait first."""

    def recorded(self, attempt: Attempt) -> Attempt:
        return replace(attempt, status="failed", error_class=self.error_class, error=str(self))


def quote(text: object, secrets: Iterable[str] = ()) -> str:
    """Someone else's words as one short line, less these secrets and whatever else looks like one."""
    line = str(text)
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        # A very short secret is also a part of ordinary words.
        line = re.sub(re.escape(secret) if len(secret) > 5 else rf"(?<!\w){re.escape(secret)}(?!\w)", _HIDDEN, line)
    line = _CREDENTIAL.sub(lambda match: (match["lead"] or "") + _HIDDEN, line[: 10 * _LONGEST])
    line = " ".join(storable(line).split()).rstrip(".")
    return line if len(line) <= _LONGEST else line[:_LONGEST] + "…"
