"""Splitting a large list a part at a time, so that its file is never in memory whole."""

import mmap
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec
from msgspec import Raw

from nodeledger.extract.files.content import release

PART_BYTES = 4 << 20
_MOST_GUESSES = 64
_START = re.compile(rb'(\s*+\{.{0,4096}?"items"\s*+:\s*+)\[\s*+(\{\s*+"[^"]{1,64}")', re.DOTALL)
_items = msgspec.json.Decoder(list[Raw]).decode


def leading_items(content: mmap.mmap) -> tuple[list[Raw], bytes] | None:
    """Most items of the list that the content starts with, and the content with a 0 in their place.

    A comma before text that starts as the first item does is taken for the end of a part. That is only a guess, until
    the part is read as an array: it can be only if the comma is between two of the list's items.
    """
    if not (start := _START.match(content)):
        return None
    before, following, begin = start[1], re.compile(rb",\s*+" + re.escape(start[2])), start.end(1)
    found: list[Raw] = []
    while len(content) - begin > 2 * PART_BYTES:
        if not (part := _part(content, begin, following)):
            return None
        found += part[0]
        begin = part[1]
        release(content)
    return (found, before + b"[0" + content[begin:]) if found else None


def _part(content: mmap.mmap, begin: int, following: re.Pattern[bytes]) -> tuple[list[Raw], int] | None:
    """The items after the bracket or comma at `begin`, and the place of the comma that follows them."""
    end, view = begin + PART_BYTES, memoryview(content)
    for _ in range(_MOST_GUESSES):
        if not (comma := following.search(content, end + 1, begin + 2 * PART_BYTES)):
            break
        end = comma.start()
        with suppress(msgspec.DecodeError):
            sizes = map(len, _items(b"".join((b"[", view[begin + 1 : end], b"]"))))
            return list(_located(view, begin + 1, sizes)), end
    return None


def _located(view: memoryview, place: int, sizes: Iterable[int]) -> Iterator[Raw]:
    """The items as they lie in the mapping, so that the copy which was read can go."""
    for size in sizes:
        while view[place] in b", \t\r\n":
            place += 1
        yield Raw(view[place : place + size])
        place += size
