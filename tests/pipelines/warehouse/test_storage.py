"""What every place that keeps a warehouse must do."""

import io
import random
from datetime import timedelta

import pytest

from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.storage import Conflict
from tests.support.gcs import Emulator


def test_of_two_commits_on_one_manifest_the_second_is_refused(anywhere):
    storage = Warehouse(anywhere).storage
    storage.replace_manifest(b"1", None)
    _, token = storage.read_manifest()
    storage.replace_manifest(b"2", token)
    for stale in (token, None):
        with pytest.raises(Conflict):
            storage.replace_manifest(b"3", stale)
    assert storage.read_manifest()[0] == b"2"
    storage.delete(["manifest.json"])
    with pytest.raises(Conflict):
        storage.replace_manifest(b"3", token)


def test_names_are_kept_moved_and_deleted(anywhere):
    storage = Warehouse(f"{anywhere}/a b?c#d%20é").storage
    assert not storage.exists()
    for name in ("inbox/a", "inbox/b", "inbox-like/c"):
        storage.put(name, io.BytesIO(name.encode()))
    storage.move("inbox/a", "inbox/deeper/a")
    assert storage.sizes("inbox/") == {"inbox/deeper/a": 7, "inbox/b": 7}
    with storage.open("inbox/deeper/a") as file:
        file.seek(6)
        assert file.read() == b"a"
    for missing in (storage.read, storage.open, lambda name: storage.move(name, "elsewhere")):
        with pytest.raises(FileNotFoundError):
            missing("inbox/a")
    storage.delete(["inbox/a", "inbox/b", "inbox/deeper/a"])
    assert (storage.exists(), storage.sizes("inbox/")) == (True, {})


def test_a_copy_replaces_what_had_its_name_and_goes_without_its_source(anywhere):
    storage = Warehouse(anywhere).storage
    for name in ("data/a", "data/b"):
        storage.put(name, io.BytesIO(name.encode()))
    for name in ("data/a", "data/a", "data/b"):
        storage.copy({"iceberg/t/copy": name})
        assert storage.read("iceberg/t/copy") == name.encode()
    with pytest.raises(FileNotFoundError):
        storage.copy({"iceberg/t/other": "data/missing"})
    storage.delete(["iceberg/t/copy"])
    assert (storage.sizes("iceberg/"), storage.read("data/a"), storage.read("data/b")) == ({}, b"data/a", b"data/b")


def test_a_disk_without_hard_links_gets_real_copies(warehouse, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr("os.link", refuse)
    storage = Warehouse(warehouse).storage
    storage.put("data/a", io.BytesIO(b"rows"))
    storage.copy({"iceberg/t/a": "data/a"})
    assert storage.read("iceberg/t/a") == b"rows"
    assert not (warehouse / "iceberg/t/a").samefile(warehouse / "data/a")


def test_a_file_too_large_for_one_request_is_stored_and_published(anywhere):
    storage, content = Warehouse(anywhere).storage, random.Random(0).randbytes(11 << 20)
    with storage.writing() as scratch:
        (scratch / "large").write_bytes(content)
        storage.adopt("data/t/large", scratch / "large")
        storage.publish("parquet/t", {"old": "data/t/large"})
        storage.publish("parquet/t", {"new": "data/t/large"})
    assert storage.sizes("parquet/") == {"parquet/t/new": len(content)}
    assert storage.read("parquet/t/new") == content


@pytest.mark.slow
def test_commits_in_quick_succession_outlast_googles_one_write_a_second(gcs_warehouse, monkeypatch):
    monkeypatch.setattr(Emulator, "between_writes", timedelta(seconds=1))
    for number in range(9):
        storage = Warehouse(gcs_warehouse).storage  # Each tries the conditions anew, as a process does.
        storage.replace_manifest(b"%d" % number, storage.read_manifest()[1] if number else None)
    assert storage.read_manifest()[0] == b"8"
