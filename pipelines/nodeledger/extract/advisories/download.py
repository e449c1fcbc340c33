"""A source that the user named, as a path on this machine."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urljoin

from nodeledger.errors import NodeledgerError
from nodeledger.text import storable

MAX_DOWNLOAD = 4_000_000_000
_TIMEOUT = 60
_SECRETS = re.compile(r"(?<=://)[^?#]*@|[?#].*", re.DOTALL)


def name_of(source: str) -> str:
    """As it is shown and stored. A URL's password and query may be secrets."""
    return storable(_SECRETS.sub("", source) if "://" in source else os.path.abspath(source))


@contextmanager
def fetched(source: str) -> Iterator[Path]:
    """Raises NodeledgerError if a URL cannot be downloaded whole."""
    if "://" not in source:
        yield Path(source)
        return
    with TemporaryDirectory(prefix="nodeledger-") as folder:
        try:
            _refuse_plain(source, "it is not an https URL. Download the file yourself, and give its path.")
            _download(source, path := Path(folder, "download"))
        except NodeledgerError as error:
            raise NodeledgerError(f"{name_of(source)}: {error}") from None
        yield path


def _refuse_plain(url: str, message: str) -> None:
    if not url.lower().startswith("https://"):
        raise NodeledgerError(message)


def _download(url: str, path: Path) -> None:
    import requests

    def follow(response: requests.Response, **_: Any) -> None:
        if response.is_redirect:
            _refuse_plain(
                urljoin(response.url, response.headers["location"]), "it redirects to a URL that is not https."
            )

    too_large = NodeledgerError(f"it is over the limit of {MAX_DOWNLOAD:,} bytes.")
    try:
        with (
            requests.get(url, stream=True, timeout=_TIMEOUT, hooks={"response": follow}) as response,
            path.open("wb") as file,
        ):
            if response.status_code != 200:
                raise NodeledgerError(f"the server answered with the status {response.status_code}.")
            if int(response.headers.get("content-length", 0)) > MAX_DOWNLOAD:
                raise too_large
            for chunk in response.iter_content(1 << 20):
                file.write(chunk)
                if file.tell() > MAX_DOWNLOAD:
                    raise too_large
    except requests.exceptions.SSLError:
        raise NodeledgerError("its certificate is not trusted. Name your own CA in REQUESTS_CA_BUNDLE.") from None
    except (requests.RequestException, ValueError) as error:  # Its text has the whole URL.
        raise NodeledgerError(f"the download failed with a {type(error).__name__}.") from None
