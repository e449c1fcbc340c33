"""A database's URL. It may hold a password, so nothing that leaves here quotes it."""

import os
import re
from urllib.parse import unquote

from nodeledger.config import Sync, with_variables
from nodeledger.errors import UsageError

_URL = re.compile(r"postgres(?:ql)?://(.*)", re.DOTALL)
_LIBPQ_VARIABLES = ("PGHOST", "PGHOSTADDR", "PGDATABASE", "PGSERVICE")
_MOST_NAME_BYTES = 63
# By itself, libpq waits for ever for a server that does not answer.
_PATIENCE = "keepalives_idle=30&keepalives_interval=10&keepalives_count=3&fallback_application_name=nodeledger"
_CONNECT_SECONDS = 15


class Address:
    def __init__(self, url: str | None, schema: str | None, configured: Sync | None) -> None:
        """What is not given comes from the config's [sync], and then from libpq's variables."""
        own, unset = with_variables(configured.url if configured else "")
        self._url = (url or "").strip() or own
        is_own = self._url == own
        self.schema = (configured if configured and is_own else Sync()).schema if schema is None else schema
        self.is_configured = configured is not None and is_own and self.schema == configured.schema
        self._unset = unset if is_own else None

    def __repr__(self) -> str:
        return f"Address(schema={self.schema!r}, ...)"

    def for_libpq(self) -> str:
        """Raises if it cannot be used."""
        if self._unset:
            raise UsageError(f"the url of [sync] needs the variable {self._unset}, which is not set.")
        if not self._url and not any(map(os.environ.get, _LIBPQ_VARIABLES)):
            raise UsageError(
                "Give the database's URL, such as postgresql://user@host/database, or [sync] in the config."
            )
        if not (parts := _URL.fullmatch(self._url or "postgresql://")) or not self._url.isprintable():
            raise UsageError("the database's URL must look like postgresql://user@host:5432/database.")
        login = parts[1].rpartition("@")[0]
        if ":" in login and re.search("[@/]", login):  # libpq would take a part of the password for the host.
            raise UsageError(
                "the database's URL is ambiguous. In a password or an option, write @ as %40 and / as %2F."
            )
        if not (self.schema.isprintable() and 0 < len(self.schema.encode()) <= _MOST_NAME_BYTES):
            raise UsageError(f"a schema's name must be printable text of 1 to {_MOST_NAME_BYTES} bytes.")
        login, at, place = parts[1].rpartition("@") if "/" not in login else ("", "", parts[1])
        place, _, options = place.partition("?")
        timeout = "" if os.environ.get("PGCONNECT_TIMEOUT") else f"connect_timeout={_CONNECT_SECONDS}"
        return f"postgresql://{login}{at}{place}?{'&'.join(filter(None, (_PATIENCE, timeout, options)))}"

    def without_secrets(self, message: str) -> str:
        """libpq quotes the part of a URL that it cannot read, which may be any piece of a password."""
        found = re.search(r"://[^:]*:(.*)@", self._url), re.search(r"password=(.*)", self._url)
        secrets = {form for match in found if match and match[1] for form in (match[1], unquote(match[1]))}
        if secrets and re.search(r"URI|percent-encoded|unexpected spaces|invalid .*(option|value)", message):
            return "its URL cannot be read. In a password, write each sign as a percent code, such as %25 for %"
        for secret in secrets:
            message = message.replace(f'"{secret}"', '"..."')
        return message
