"""Which locations of an Iceberg table overlap a warehouse."""

import pytest

from nodeledger.publish.iceberg_places import overlapped

AZURE = "box@account.dfs.core.windows.net"


@pytest.mark.parametrize(
    ("location", "warehouse", "folder"),
    [
        ("file:///srv/w/data/snapshots", "/srv/w", "data/"),
        ("file:/srv/lake/../w/data/", "/srv/w", "data/"),
        ("/srv/w", "file:///srv/w", "data/"),
        ("file:///srv", "/srv/w", "data/"),
        ("file:///srv/w/inbox/nodeledger/bills", "/srv/w", "inbox/"),
        ("file:///srv/w/manifests", "/srv/w", "manifests/"),
        ("s3a://bucket/w/data/bills", "s3://bucket/w", "data/"),
        ("s3://bucket", "s3://bucket/w", "data/"),
        ("s3://bucket/status/bills", "s3://bucket", "status/"),
        ("wasbs://box@account.blob.core.windows.net/w/data/bills", f"abfss://{AZURE}/w", "data/"),
        ("file:///srv/w/database/bills", "/srv/w", None),
        ("file:///srv/w/iceberg/nodeledger/bills", "/srv/w", None),
        ("file:///srv/w-lake/data/bills", "/srv/w", None),
        ("s3://other/w/data/bills", "s3://bucket/w", None),
        ("s3://srv/w/data/bills", "/srv/w", None),
    ],
)
def test_a_location_overlaps_what_it_holds_or_lies_in(location, warehouse, folder):
    assert overlapped(location, "s3://known-as/this", warehouse) == folder


def test_a_symbolic_link_hides_no_overlap(tmp_path):
    (tmp_path / "w").mkdir()
    (tmp_path / "w/data").symlink_to(tmp_path / "big-disk")
    (tmp_path / "lake").symlink_to(tmp_path / "w")
    assert overlapped(f"file://{tmp_path}/big-disk/bills", f"{tmp_path}/w") == "data/"
    assert overlapped(f"file://{tmp_path}/lake/inbox/bills", f"{tmp_path}/w") == "inbox/"
