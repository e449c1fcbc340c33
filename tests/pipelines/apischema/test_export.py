import json
from pathlib import Path

import jsonschema
import pytest

from nodeledger.registry import built_in
from nodeledger.warehouse.engine import open_engine
from tests.support.nodes import load, node, put


def test_stored_rows_fit_the_exported_json_schema_and_sql(cli, warehouse):
    full = node("a", labels={"k": "v"}, images=[{"names": ["i:1"], "sizeBytes": 1}], addresses=[{}], phase="Running")
    put(warehouse, "c", 0, [full, {"metadata": {"name": "bare"}}])
    load(warehouse)
    assert len(cli("schema", "export", "out").stdout.splitlines()) == 2 * len(built_in().public) + 1
    with open_engine() as database:
        for table in built_in().public:
            database.execute(Path(f"out/{table}.sql").read_text())
            database.execute(f"insert into {table} from read_parquet(?)", [f"{warehouse}/parquet/{table}/*.parquet"])
            jsonschema.Draft202012Validator.check_schema(json.loads(Path(f"out/{table}.schema.json").read_text()))
        assert database.execute("select count(*) from nodes").fetchall() == [(2,)]
    for table in ("snapshots", "images", "addresses", "resources", "nodes"):
        schema = json.loads(Path(f"out/{table}.schema.json").read_text())
        printed = json.loads(cli("sql", f"from {table}", "-o", "json").stdout)
        assert list(printed[0]) == list(schema["properties"])
        jsonschema.validate(printed, {"items": schema})
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(printed[0] | {"ready": None}, schema)
