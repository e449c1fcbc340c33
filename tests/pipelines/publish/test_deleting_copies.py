"""Whatever deletes a published copy leaves data/ alone, and the next load makes the copy again."""

import io
import shutil

import pyarrow.parquet as pq
import pytest
from msgspec.structs import replace

import nodeledger
from nodeledger.config import NO_CONFIG, Config
from nodeledger.warehouse.location import Warehouse
from tests.support.iceberg import Lake
from tests.support.nodes import load, node, put, rows

pytestmark = pytest.mark.slow
SHOWN = ("nodes_history", "labels_history", "snapshots", "clusters")


def load_hour(warehouse, config, at):
    put(warehouse, "prod", at, [node("a", labels={"token": f"hunter2-{at}"})])
    return load(warehouse, config).warnings


def stored(warehouse, folder="data/"):
    """Without the empty objects that PyArrow leaves in a bucket to stand for folders."""
    storage = Warehouse(warehouse).storage
    return {name: storage.read(name) for name, size in storage.sizes(folder).items() if size}


def purge(lake):
    catalog = lake.catalog()
    for name in catalog.list_tables("nodeledger"):
        catalog.purge_table(name)


def publish_as_0_2_0(warehouse, lake, table, name, location=None):
    """Its tables named the files of data/, and listed those that a commit replaced as deleted."""
    url = str(warehouse) if "://" in str(warehouse) else f"file://{warehouse}"
    catalog, files = lake.catalog(), Warehouse(warehouse).manifest().files[table]
    schema = pq.read_schema(Warehouse(warehouse).storage.open(files[0].name))
    properties = {"gc.enabled": "false", "nodeledger.warehouse": url, "nodeledger.scrub": "0"}
    catalog.create_namespace_if_not_exists("nodeledger")
    made = catalog.create_table_if_not_exists(f"nodeledger.{name}", schema, location, properties=properties)
    had = [task.file for task in made.scan().plan_files()]
    with made.transaction() as transaction:
        if had:
            with transaction.update_snapshot().overwrite() as snapshot:
                for file in had:
                    snapshot.delete_data_file(file)
        if paths := [f"{url}/{file.name}" for file in files if file.rows]:
            transaction.add_files(paths, check_duplicate_files=False)
    return made


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "lake")


@pytest.fixture(params=["disk", "s3"])
def published(request, tmp_path):
    """A warehouse's location and its catalog."""
    if request.param == "disk":
        return request.getfixturevalue("warehouse"), request.getfixturevalue("lake")
    location, endpoint = request.getfixturevalue("s3_warehouse"), request.getfixturevalue("s3_endpoint")
    properties = {"warehouse": f"{location}-lake", "s3.endpoint": endpoint, "s3.region": "us-east-1"}
    return location, Lake(tmp_path / "lake", **properties)


def test_purging_every_table_deletes_no_history_and_a_load_brings_them_back(published):
    warehouse, lake = published
    for at in (0, 1):
        assert load_hour(warehouse, lake.config(), at) == []
    before = stored(warehouse)
    assert stored(warehouse, "iceberg/clusters/")
    purge(lake)
    assert not stored(warehouse, "iceberg/clusters/")
    assert stored(warehouse) == before
    assert nodeledger.verify(warehouse) == []
    assert load(warehouse, lake.config()).warnings == []
    lake.assert_shows(warehouse, *SHOWN)


def test_one_load_makes_the_tables_of_0_2_0_safe_to_purge(published):
    warehouse, lake = published
    for at in (0, 1):
        load_hour(warehouse, NO_CONFIG, at)
        table = publish_as_0_2_0(warehouse, lake, "labels", "labels_history")
    first = table.snapshots()[0].snapshot_id
    table.manage_snapshots().create_tag(first, "audit").create_branch(first, "trial").commit()
    # This one shows no file, and still lists some as deleted.
    emptied = publish_as_0_2_0(warehouse, lake, "nodes", "nodes_history")
    emptied.delete()
    emptied.maintenance.expire_snapshots().by_id(emptied.snapshots()[0].snapshot_id).commit()

    assert load(warehouse, lake.config()).warnings == []
    lake.assert_shows(warehouse, *SHOWN)
    after = lake.table("labels_history")
    assert (after.metadata.table_uuid, list(after.refs())) == (table.metadata.table_uuid, ["main"])
    before = stored(warehouse)
    purge(lake)
    assert stored(warehouse) == before


def test_a_table_that_0_2_0_wrote_to_again_is_made_safe_again(warehouse, lake):
    load_hour(warehouse, lake.config(), 0)
    publish_as_0_2_0(warehouse, lake, "labels", "labels_history")
    assert load(warehouse, lake.config()).warnings == []
    before = stored(warehouse)
    lake.catalog().purge_table("nodeledger.labels_history")
    assert stored(warehouse) == before


def test_no_drop_is_advised_for_a_table_of_0_2_0_that_names_another_warehouse(warehouse, tmp_path, lake):
    load_hour(tmp_path / "other", NO_CONFIG, 0)
    publish_as_0_2_0(tmp_path / "other", lake, "nodes", "nodes_history")
    [warning] = load_hour(warehouse, lake.config(), 0)
    assert ("unregister the tables" in warning, "drop the tables" in warning) == (True, False)


def test_no_table_is_made_or_left_where_its_folder_would_hold_history(warehouse, tmp_path):
    lake = Lake(tmp_path / "lake", warehouse=f"file://{warehouse}/data")
    load_hour(warehouse, Config(duckdb="none"), 0)
    for name in ("snapshots", "clusters"):
        publish_as_0_2_0(warehouse, lake, name, name, f"file://{warehouse}/data/{name}")
    before = stored(warehouse)
    [warning] = load(warehouse, lake.config()).warnings
    assert "would overlap the warehouse's data/" in warning
    assert lake.catalog().list_tables("nodeledger") == []
    assert stored(warehouse) == before


def test_deleting_every_published_copy_loses_nothing_and_a_load_makes_them_again(warehouse, lake):
    config = replace(lake.config(), duckdb="tables")
    load_hour(warehouse, config, 0)
    before = [stored(warehouse, folder) for folder in ("data/", "parquet/", "iceberg/")]
    for folder in ("parquet", "iceberg"):
        shutil.rmtree(warehouse / folder)
    (warehouse / "nodeledger.duckdb").unlink()
    assert rows(warehouse, "select value from labels") == [("hunter2-0",)]
    assert load(warehouse, config).warnings == []
    assert [stored(warehouse, folder) for folder in ("data/", "parquet/", "iceberg/")] == before
    assert (warehouse / "nodeledger.duckdb").exists()
    lake.assert_shows(warehouse, *SHOWN)


def test_scrub_leaves_the_value_in_no_copy_and_clear_leaves_no_copy(published):
    warehouse, lake = published

    def holders():
        copies = stored(warehouse, "iceberg/").items()
        return [name for name, content in copies if "hunter2" in str(pq.read_table(io.BytesIO(content)).to_pylist())]

    for at in (0, 1):
        load_hour(warehouse, lake.config(), at)
    assert holders()
    assert not nodeledger.scrub(warehouse, "token", lake.config()).is_behind
    assert holders() == []
    lake.assert_shows(warehouse, *SHOWN)
    Warehouse(warehouse).storage.put("iceberg/nodes/mine.parquet", io.BytesIO(b"mine"))
    Warehouse(warehouse).clear()
    assert stored(warehouse, "iceberg/") == {"iceberg/nodes/mine.parquet": b"mine"}


def test_repair_mends_a_copy_from_its_data_file_and_a_data_file_from_its_copy(warehouse, lake):
    load_hour(warehouse, lake.config(), 0)
    storage, files = Warehouse(warehouse).storage, Warehouse(warehouse).manifest().files
    [nodes], [labels] = files["nodes"], files["labels"]
    storage.put(copy := nodes.name.replace("data/", "iceberg/"), io.BytesIO(bytes(nodes.size)))
    storage.delete([labels.name, labels.name.replace("data/", "parquet/")])
    done = " ".join(nodeledger.repair(warehouse, NO_CONFIG).done)
    assert f"restored {labels.name} from iceberg/labels/" in done
    assert f"Replaced the damaged {copy}" in done
    lake.assert_shows(warehouse, "nodes_history", "labels_history")
