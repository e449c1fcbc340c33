"""A config that has only the given checks, and clusters in which the given nodes are down."""

import json
from pathlib import Path

from nodeledger.checks.declared import built_in
from nodeledger.config import Config
from tests.support.nodes import load, node, put
from tests.support.views import ago

DOWN = "select cluster, node_name, now() - created_at as age from nodes where not ready"


def configure(*urls, **queries):
    entries = [f'name = "{name}"\nenabled = false' for name in built_in()]
    entries += [f'name = "{name}"\nsql = """{sql}"""' for name, sql in queries.items()]
    Path("nodeledger.toml").write_text("\n[[checks]]\n".join([f"notify = {json.dumps(urls)}", *entries]))


def observe(warehouse, hours_ago=0, **down):
    for cluster, names in down.items():
        put(warehouse, cluster, ago(hours_ago), [node("fine"), *(node(name, ready="False") for name in names)])
    load(warehouse, Config(duckdb="none", stale_after="10h"))
