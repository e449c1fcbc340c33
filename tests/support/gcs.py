"""An emulator of the part of Google Cloud Storage's XML API that obstore uses, on loopback. A pytest plugin.

The published emulators are made for the JSON API, which obstore does not speak. As at Google, a PUT obeys
`x-goog-if-generation-match` and passes over `If-Match`, and deleting a missing object is a 404.
"""

import hashlib
import itertools
import os
import threading
import uuid
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

import pytest

from tests.support.gateway import refusal, serving

BUCKET = "history"
_PAGE = 50


class _Object(NamedTuple):
    content: bytes
    generation: int
    modified: datetime

    def headers(self):
        etag, modified = f'"{hashlib.md5(self.content).hexdigest()}"', format_datetime(self.modified, usegmt=True)
        return {"etag": etag, "x-goog-generation": self.generation, "last-modified": modified}


def _xml(**elements):
    return "".join(f"<{name}>{value}</{name}>" for name, value in elements.items())


class Emulator:
    between_writes = timedelta()
    """To one name. Google asks for a second, which would slow every test."""

    def __init__(self):
        self._objects, self._uploads, self._generations, self._lock = {}, {}, itertools.count(1), threading.Lock()

    def __call__(self, request):
        url = urlsplit(request.path)
        bucket, _, name = unquote(url.path)[1:].partition("/")
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        if bucket != BUCKET:
            return refusal(404, "NoSuchBucket")
        with self._lock:
            if not name:
                return self._list(query)
            if "uploads" in query or "uploadId" in query:
                return self._upload_in_parts(request, name, query)
            if request.method == "PUT":
                return self._put(request, name)
            if name not in self._objects:
                return refusal(404, "NoSuchKey")
            if request.method == "DELETE":
                del self._objects[name]
                return 204, {}, b""
            return self._get(request, self._objects[name])

    def _get(self, request, found):
        if "range" not in request.headers:
            return 200, found.headers(), found.content
        first, last = map(int, request.headers["range"].removeprefix("bytes=").split("-"))
        part = found.content[first : last + 1]
        span = f"bytes {first}-{first + len(part) - 1}/{len(found.content)}"
        return 206, found.headers() | {"content-range": span}, part

    def _put(self, request, name):
        generation = self._objects[name].generation if name in self._objects else 0
        if int(request.headers.get("x-goog-if-generation-match", generation)) != generation:
            return refusal(412, "PreconditionFailed")
        if generation and datetime.now(UTC) - self._objects[name].modified < self.between_writes:
            return refusal(429, "SlowDown")
        if source := request.headers.get("x-goog-copy-source"):
            found = self._objects.get(unquote(source).lstrip("/").partition("/")[2])
            return self._store(name, found.content) if found else refusal(404, "NoSuchKey")
        return self._store(name, request.body)

    def _store(self, name, content):
        self._objects[name] = _Object(content, next(self._generations), datetime.now(UTC))
        return 200, self._objects[name].headers(), b""

    def _upload_in_parts(self, request, name, query):
        if "uploads" in query:
            upload = uuid.uuid4().hex
            self._uploads[upload] = {}
            return 200, {}, _xml(InitiateMultipartUploadResult=_xml(UploadId=upload)).encode()
        if request.method == "PUT":
            self._uploads[query["uploadId"]][int(query["partNumber"])] = request.body
            return 200, {"etag": f'"{query["partNumber"]}"'}, b""
        parts = self._uploads.pop(query["uploadId"])
        _, headers, _ = self._store(name, b"".join(parts[number] for number in sorted(parts)))
        return 200, headers, _xml(CompleteMultipartUploadResult=_xml(ETag=headers["etag"])).encode()

    def _list(self, query):
        prefix, after = query.get("prefix", ""), query.get("continuation-token", "")
        names = sorted(name for name in self._objects if name.startswith(prefix) and name > after)
        page = ""
        for name in names[:_PAGE]:
            content, _, modified = self._objects[name]
            page += _xml(Contents=_xml(Key=escape(name), Size=len(content), LastModified=modified.isoformat()))
        if len(names) > _PAGE:
            page += _xml(NextContinuationToken=escape(names[_PAGE - 1]))
        return 200, {}, _xml(ListBucketResult=page).encode()


@pytest.fixture
def gcs_warehouse(tmp_path, monkeypatch):
    """A gs:// location that holds nothing yet, with none of the developer's logins."""
    for name in [name for name in os.environ if name.startswith("GOOGLE_")]:
        monkeypatch.delenv(name)
    # With this set, google-auth looks no further, and so never for the cloud's metadata server.
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "google.json"))
    with serving(Emulator()) as url:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", url)
        yield f"gs://{BUCKET}/{uuid.uuid4().hex}"
