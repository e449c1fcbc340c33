"""The peer: dlt's scd2 merge of a saved NodeList into DuckDB. `python dlt_peer.py FILE FOLDER`

It gets its best settings: Parquet staging, orjson, and no volatile field, each of which would start a version an hour.
"""

import os
import sys
from pathlib import Path

os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"

import dlt
import orjson


def main(file: Path, folder: Path) -> None:
    nodes = orjson.loads(file.read_bytes())["items"]
    for node in nodes:
        for volatile in ("resourceVersion", "managedFields"):
            node["metadata"].pop(volatile, None)
        for condition in node["status"]["conditions"]:
            condition.pop("lastHeartbeatTime", None)
    folder.mkdir(exist_ok=True)
    pipeline = dlt.pipeline(
        "peer",
        pipelines_dir=str(folder / "state"),
        destination=dlt.destinations.duckdb(str(folder / "peer.duckdb")),
        dataset_name="fleet",
    )
    history = {"disposition": "merge", "strategy": "scd2"}
    pipeline.run(dlt.resource([nodes], name="nodes", write_disposition=history), loader_file_format="parquet")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
