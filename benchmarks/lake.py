"""What the change feed and Iceberg add to a load."""

import time
from pathlib import Path
from statistics import median
from unittest import mock

import nodeledger
from benchmarks import year
from benchmarks.measure import check, judge, show
from nodeledger.config import Config, Iceberg
from nodeledger.load import feed
from nodeledger.publish import iceberg

_NODES, _HOURS = 5_000, 6


def feed_and_iceberg(folder: Path) -> None:
    fleet, dump, warehouse = (
        year.recent_fleet(_NODES, hours_ago=_HOURS + 1),
        folder / "nodes.json",
        folder / "warehouse",
    )
    config = Config(iceberg=Iceberg(catalog={"uri": f"sqlite:///{folder}/catalog.db", "warehouse": f"file://{folder}"}))

    def load(hour: int) -> tuple[float, float, float]:
        """The seconds of the load without Iceberg, of the feed within it, and of Iceberg."""
        fleet.write(dump, hour)
        spent = {}

        def timed(module, name):
            step = getattr(module, name)

            def call(*arguments):
                start = time.perf_counter()
                step(*arguments)
                spent[name] = time.perf_counter() - start

            return mock.patch.object(module, name, call)

        start = time.perf_counter()
        with timed(feed, "record"), timed(iceberg, "publish"):
            nodeledger.import_files([dump], fleet.name, warehouse, config=config)
        return time.perf_counter() - start - spent["publish"], spent["record"], spent["publish"]

    show("the first publishing to a SQLite catalog", f"{load(0)[2]:.2f} s")
    whole, logging, publishing = map(median, zip(*map(load, range(2, _HOURS + 1)), strict=True))
    show(f"a load of {_NODES:,} nodes, imports aside", f"{whole:.2f} s, and {publishing:.2f} s for Iceberg")
    judge("per cent of it that is the feed", 100 * logging / whole, most=3)
    whole, logging, _ = load(1)
    show("a late load", f"{whole:.2f} s, of which {logging:.2f} s is the feed")
    check("what is behind", nodeledger.load_inbox(warehouse, config).warnings, [])
    start = time.perf_counter()
    count = nodeledger.changes("images", 1, warehouse).to_arrow_table().num_rows
    show("the changes to images since the first load", f"{count:,} rows, {time.perf_counter() - start:.2f} s")
