"""A reader that leaves early, as `head` does, changes no exit status."""

import os
import subprocess
import sys

import pytest

from tests.support.nodes import load, node, put
from tests.support.views import ago


@pytest.fixture(scope="module")
def unread(tmp_path_factory):
    """Runs a command with these of its streams going to a pipe that nobody reads any more."""
    folder = tmp_path_factory.mktemp("pipes") / "warehouse"
    for hours in (3, 1):
        put(folder, "c", ago(hours), [node(f"n{n}", ready="False", created=ago(4)) for n in range(200)])
    load(folder)

    def run(command, *streams):
        reading, writing = os.pipe()
        os.close(reading)
        with open(writing, "wb") as pipe:
            ends = {"stderr": subprocess.PIPE} | dict.fromkeys(streams, pipe)
            arguments = [sys.executable, "-m", "nodeledger", "--warehouse", folder, *command.split()]
            return subprocess.run(arguments, text=True, check=False, timeout=60, **ends)

    return run


@pytest.mark.parametrize(
    ("command", "status", "said"),
    [
        ("report attention --fail-if-rows", 1, "has 200 rows"),
        ("report attention --fail-if-rows -o parquet", 1, "has 200 rows"),
        ("check not_ready --dry-run", 4, "200 open"),
        ("status --max-age 1m", 1, "over 1m"),
    ],
)
def test_a_verdict_outlives_its_reader(unread, command, status, said):
    result = unread(command, "stdout")
    assert (result.returncode, said in result.stderr, "Broken" in result.stderr) == (status, True, False)


@pytest.mark.parametrize(("command", "status"), [("check not_ready --dry-run", 4), ("report --nonsense", 2)])
def test_a_verdict_outlives_the_reader_of_its_messages(unread, command, status):
    assert unread(command, "stdout", "stderr").returncode == status


@pytest.mark.parametrize(
    "command",
    [
        'sql from"range"(1000000000000) -o csv',
        'sql from"range"(1000000000000) -o parquet',
        'sql from"range"(1) -o csv',
        "report events",
    ],
)
def test_a_listing_stops_quietly(unread, command):
    result = unread(command, "stdout")
    assert (result.returncode, result.stderr) == (0, "")
