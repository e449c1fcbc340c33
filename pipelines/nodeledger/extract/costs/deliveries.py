"""Which files are the parts of one export, and which export is the newer, as far as manifests and names show it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import Struct

from nodeledger.errors import NodeledgerError
from nodeledger.extract.costs.sheets import BadSheet
from nodeledger.times import parse_time

_ENDING = r"\.(?:csv|csv\.gz|parquet)"
_EXPORT = re.compile(rf"[^.].*{_ENDING}", re.IGNORECASE)
# As Azure, Spark, AWS, Oracle and BigQuery number them. Four digits could be a date.
_PART = re.compile(
    rf"(?:(|.*[-_. ])(?:part[-_]?(\d{{5}})-[\w.-]+|"
    rf"part[-_]?(\d+(?:_\d{{4}})?)|(0\d{{4,}})(?:\.\w+)?)|(\d\d?)){_ENDING}",
    re.IGNORECASE,
)
_MANIFEST = re.compile(r"_?[Mm]anifest\.json|[^.].*-Manifest\.json")


@dataclass(frozen=True)
class Delivery:
    """One run of an export."""

    files: tuple[Path, ...]
    manifest: Path | None = None
    made_at: datetime | None = None
    left_out: frozenset[Path] = frozenset()
    """The files that lie where its manifest looks, and that it does not list."""

    def __str__(self) -> str:
        return f"{self.files[0]}{f' (the first of {len(self.files)} parts)' * (len(self.files) > 1)}"


class _Blob(Struct, rename="camel"):
    blob_name: str


class _Run(Struct, rename="camel"):
    submitted_time: str | None = None


class _Manifest(Struct, rename="camel"):
    """Azure's has `blobs` and `runInfo`, and AWS's `dataFiles`."""

    blobs: list[_Blob] = []
    run_info: _Run | None = None
    data_files: list[str] = []


def deliveries(paths: Iterable[str | os.PathLike[str]]) -> list[Delivery]:
    """Each file is in one. Those with a manifest come first, and then numbered parts."""
    files: dict[Path, Path] = {}
    folders: set[Path] = set()
    for path in map(Path, paths):
        for file in _files(path):
            files.setdefault(file.resolve(), file)
            folders |= {*_manifest_folders(file.resolve(), (path if path.is_dir() else path.parent).resolve())}
    manifests = sorted(path for folder in folders for path in folder.glob("*") if _MANIFEST.fullmatch(path.name))
    found: list[Delivery] = []
    # AWS has a manifest for each run, and above those a copy of the newest, which is the one that leaves files out.
    for listed in sorted(filter(None, (_listed(path, files) for path in manifests)), key=lambda d: -len(d.left_out)):
        if not any(set(listed.files) & set(other.files) for other in found):
            found.append(listed)
    taken = {file for delivery in found for file in delivery.files}
    others = _by_name({real: file for real, file in files.items() if file not in taken})
    return found + sorted(others, key=lambda delivery: -len(delivery.files))


def _by_name(files: dict[Path, Path]) -> Iterator[Delivery]:
    """Where a number comes twice, there are several exports, and no name says which part is of which."""
    by_series: dict[object, list[tuple[object, Path]]] = defaultdict(list)
    for real, file in files.items():
        part = _PART.fullmatch(file.name)
        by_series[(real.parent, part[1]) if part else real].append((part and part.groups(), file))
    for series in by_series.values():
        numbers, parts = zip(*series, strict=True)
        yield from [Delivery(parts)] if len({*numbers}) == len(parts) else (Delivery((part,)) for part in parts)


def _files(path: Path) -> list[Path]:
    def fail(error: OSError) -> None:
        raise BadSheet(f"{error.filename} cannot be read, and may hold a part of the bill: {error.strerror}.")

    if not path.is_dir():
        if path.exists() and not path.is_file():
            raise BadSheet(f"{path}: it is a pipe or a device. Save the bill to a file first.")
        return [path]
    walked = os.walk(path, onerror=fail)
    if files := sorted(Path(parent, name) for parent, _, names in walked for name in names if _EXPORT.fullmatch(name)):
        return files
    raise BadSheet(f"{path}: it holds no .csv, .csv.gz or .parquet file.")


def _manifest_folders(file: Path, top: Path) -> Iterator[Path]:
    for folder in file.parents:
        if folder.is_relative_to(top):
            yield folder
        if twin := _twin(folder, "data", "metadata"):
            yield twin


def _twin(folder: Path, name: str, other: str) -> Path | None:
    """AWS keeps the manifests in a tree of their own, beside the data and of the same shape."""
    branch = next((each for each in (folder, *folder.parents) if each.name == name), None)
    return branch and branch.with_name(other) / folder.relative_to(branch)


def _listed(path: Path, files: dict[Path, Path]) -> Delivery | None:
    """None if the manifest is about none of the files."""
    try:
        manifest = msgspec.json.decode(path.read_text("utf-8-sig"), type=_Manifest)
        time = manifest.run_info and manifest.run_info.submitted_time
        made_at = parse_time(time) if time else None
    except msgspec.ValidationError:  # Another program's file of that name.
        return None
    except (OSError, ValueError, RecursionError, NodeledgerError) as error:
        raise BadSheet(f"{path}: the manifest cannot be read ({error}). Download it again, or remove it.") from None
    tops = [path.parent, *filter(None, [_twin(path.parent, "metadata", "data")])]
    near = {_steps(real.relative_to(top)): file for top in tops for real, file in files.items() if top in real.parents}
    parts: dict[str, Path | None] = {}
    for name in [*(blob.blob_name for blob in manifest.blobs), *manifest.data_files]:
        steps = _steps(name)
        parts[name] = next((near[steps[at:]] for at in range(len(steps)) if steps[at:] in near), None)
    if not (found := tuple(dict.fromkeys(filter(None, parts.values())))):
        return None
    if missing := [name for name, file in parts.items() if file is None]:
        raise BadSheet(
            f"{found[0]} is a part of an export whose manifest, {path}, also lists {missing[0]!r}. "
            "Give every part in one command."
        )
    return Delivery(found, path, made_at, frozenset(near.values()) - {*found})


def _steps(name: Path | str) -> tuple[str, ...]:
    """A part that was unpacked is the same part."""
    return PurePosixPath(Path(name).as_posix().removesuffix(".gz")).parts
