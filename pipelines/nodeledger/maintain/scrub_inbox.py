"""Scrubbing the snapshots that stay in the inbox, whose pages are as the cluster gave them."""

import json
from collections.abc import Iterable
from contextlib import suppress

from nodeledger.flatten.policy import KeyFilter
from nodeledger.warehouse.inbox import BadEntry, Inbox


def scrub_entries(inbox: Inbox, filters: Iterable[KeyFilter]) -> list[str]:
    """Pass every entry through the filters. Returns the names of those that cannot be read."""
    unreadable = []
    for name in inbox.everything():
        try:
            with suppress(FileNotFoundError):  # A loader has just taken it.
                if any(_scrubbed(document, filters) is not document for document in inbox.documents(name)):
                    scrubbed = (_scrubbed(document, filters) for document in inbox.documents(name))
                    inbox.put(inbox.attempt(name), scrubbed, replacing=name)
        except (BadEntry, ValueError, RecursionError):
            unreadable.append(name)
    return unreadable


def _scrubbed(document: bytes, filters: Iterable[KeyFilter]) -> bytes:
    """The same object if nothing matches. The entry may be here for text that is not UTF-8, which `json` lets pass."""
    content = json.loads(document.decode(errors="surrogateescape"))
    before = json.dumps(content)
    for keys in filters:
        keys.apply_within(content)
    after = json.dumps(content)
    return document if after == before else after.encode()
