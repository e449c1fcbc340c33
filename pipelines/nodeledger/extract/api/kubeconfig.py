"""Finding kubeconfig files, and merging them by kubectl's rules.

The kubernetes client's own merge takes the last current-context where kubectl takes the first, reads KUBECONFIG only
at import, and is quadratic in the number of contexts.
"""

import json
import os
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from nodeledger.errors import NodeledgerError, suggest

Files = tuple[str, ...]
KubeconfigPath = str | os.PathLike[str] | None


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """YAML as kubectl reads it: with merge keys and repeated keys, which yaml-rs lacks, and with dates as text."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_yaml_str)


class Section(NamedTuple):
    """A context, cluster or user, and the file that it came from. Settings that are null or empty are left out."""

    settings: dict[str, Any]
    file: str

    def __repr__(self) -> str:
        return f"<section of {self.file}>"  # The settings hold credentials.


@dataclass
class Kubeconfig:
    files: Files
    current: str = ""
    contexts: dict[str, Section] = field(default_factory=dict)
    clusters: dict[str, Section] = field(default_factory=dict)
    users: dict[str, Section] = field(default_factory=dict)

    def __str__(self) -> str:
        return os.pathsep.join(self.files)

    def lacks(self, context: str) -> str:
        return f'{self} has no context "{context}". {suggest(context, self.contexts)}'


def locate(named: KubeconfigPath = None) -> Files:
    """The named file, else those in `KUBECONFIG`, else `~/.kube/config`."""
    text = os.fspath(named or os.environ.get("KUBECONFIG") or "~/.kube/config")
    parts = [text] if os.path.exists(text) else text.split(os.pathsep)
    return tuple(dict.fromkeys(os.path.abspath(os.path.expanduser(part)) for part in parts if part))


class Kubeconfigs:
    """Parses each set of files once, and again when one of them changes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._parsed: dict[Files, tuple[object, Kubeconfig]] = {}

    def read(self, files: Files) -> Kubeconfig:
        stamps = {}
        for file in files:
            with suppress(FileNotFoundError, NotADirectoryError):  # kubectl passes over a missing one too.
                stamps[file] = _stamp(file)
        if not stamps:
            raise NodeledgerError(_missing(files))
        with self._lock:
            if files not in self._parsed or self._parsed[files][0] != stamps:
                self._parsed[files] = stamps, _merge(tuple(stamps))
            return self._parsed[files][1]


def _stamp(file: str) -> object:
    try:
        status = os.stat(file)
    except PermissionError:
        return None  # Reading it gives the message.
    return status.st_ino, status.st_mtime_ns, status.st_size


def _missing(files: Files) -> str:
    way_out = "Name one with --kubeconfig or KUBECONFIG."
    if os.environ.get("KUBERNETES_SERVICE_HOST"):
        way_out += " To use this pod's own login, put in_cluster = true under [clusters.NAME] in the config."
    return f"{os.pathsep.join(files)}: there is no kubeconfig here. {way_out}"


def _merge(files: Files) -> Kubeconfig:
    """The first file to set a name, or the current context, wins."""
    merged = Kubeconfig(files)
    for file in files:
        document = _parse(file)
        try:
            merged.current = merged.current or str(document.get("current-context") or "")
            for key, sections in (("context", merged.contexts), ("cluster", merged.clusters), ("user", merged.users)):
                for item in document.get(f"{key}s") or ():
                    settings = {name: value for name, value in (item.get(key) or {}).items() if value not in (None, "")}
                    sections.setdefault(str(item["name"]), Section(settings, file))
        except (AttributeError, KeyError, TypeError):
            raise NodeledgerError(
                f'{file}: this is not a kubeconfig. Check it with "kubectl config view", or name another.'
            ) from None
    return merged


def _parse(file: str) -> Any:
    try:
        if not Path(file).is_file() and not Path(file).is_dir() and file != os.devnull:
            raise NodeledgerError(f"{file}: a kubeconfig is read more than once, so it cannot be a pipe. Use a file.")
        content = Path(file).read_bytes()
        text = content.decode(json.detect_encoding(content))
        with suppress(ValueError):
            return json.loads(text) or {}
        return next(yaml.load_all(text, _Loader), None) or {}
    except OSError as error:
        raise NodeledgerError(f"{file}: the kubeconfig cannot be read: {error.strerror}.") from None
    except (ValueError, yaml.YAMLError) as error:
        # The parser's own message quotes the line, which may hold a token.
        line = re.search(r"line \d+", str(error))
        raise NodeledgerError(
            f"{file}: the kubeconfig is not valid YAML{f' at {line[0]}' if line else ''}. Fix it, or name another."
        ) from None
