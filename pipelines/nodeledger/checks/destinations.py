"""The `notify` URLs, through Apprise. They hold tokens, so nothing here lets one out, in a log or an error."""

import hashlib
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from nodeledger.checks.message import Message
from nodeledger.checks.pagers import Pager, as_pager
from nodeledger.config import Config, with_variables

VARIABLE = "NODELEDGER_NOTIFY"
SECONDS_TO_SEND = 60
_LONGEST_BODY = 1500


@dataclass(frozen=True)
class Destination:
    label: str
    """Says which URL it is, by its place."""
    url_hash: str
    service: Any = field(repr=False)
    pager: Pager | None

    @property
    def room(self) -> int:
        """The longest body. The rest of the service's limit is for the title and for Apprise's escapes."""
        return min(_LONGEST_BODY, int(self.service.body_maxlen * 0.75))

    def send(self, message: Message) -> bool:
        from apprise import Apprise

        with _unlogged(), suppress(Exception):  # Its text may quote the URL.
            service = copy(self.service)
            self.service.throttle()  # The copy forgets when it has sent, so the original keeps to the service's rate.
            if self.pager:
                self.pager.prepare(service, message)
                if self.pager.closes_by_alias(message):
                    return self.pager.close_by_alias(service, message)
            sender = Apprise(service)
            return bool(sender.notify(message.body, message.title, message.kind, "text", timeout=SECONDS_TO_SEND))
        return False


def destinations(config: Config) -> tuple[list[Destination], list[str]]:
    """Those that can be used, and an error for each of the others."""
    filled = {f"URL {place} of notify": with_variables(url) for place, url in enumerate(config.notify, 1)}
    given = {label: url for label, (url, unset) in filled.items() if not unset}
    errors = [f"{label} needs the variable {unset}, which is not set." for label, (_, unset) in filled.items() if unset]
    listed = re.split(r"[\s,]+(?=\w+://)", os.environ.get(VARIABLE, "").strip())
    given |= {f"URL {place} of {VARIABLE}": url for place, url in enumerate(listed, 1) if url}
    usable: dict[str, Destination] = {}
    for label, url in given.items():
        if service := _service(url):
            # A URL may hold a password that a person chose, so a quick hash would give it away.
            url_hash = hashlib.pbkdf2_hmac("sha256", os.fsencode(url), b"nodeledger notify", 200_000, 16).hex()
            named = f"{label} ({service.service_name})"
            usable.setdefault(url_hash, Destination(named, url_hash, service, as_pager(service)))
        else:
            errors.append(f'{label} is not one that Apprise can use. "apprise --details" shows the forms.')
    return list(usable.values()), errors


def _service(url: str) -> Any:
    from apprise import Apprise, AppriseAsset

    with _unlogged(), suppress(Exception):
        return Apprise.instantiate(url, AppriseAsset(app_id="nodeledger", app_desc="nodeledger", async_mode=False))
    return None


@contextmanager
def _unlogged() -> Iterator[None]:
    """Apprise logs URLs and servers' answers, and so do the HTTP and OAuth libraries under it."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)
