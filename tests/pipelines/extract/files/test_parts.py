"""A large list is read a part at a time, with the same result as if it were read whole."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from nodeledger.extract.files import content, parts
from nodeledger.extract.files.path import read_path
from nodeledger.extract.files.refusals import Refused
from tests.support.nodes import START, node
from tests.support.pods import pod

# Each holds, in a string and in a list of its own, the text that starts an item.
NODES = [node(f"n{n}", labels={"a": ',{"apiVersion"'}, images=[{"apiVersion": 1}] * 3) for n in range(60)]
FORMS = {
    "compact": json.dumps({"kind": "NodeList", "items": NODES}, separators=(",", ":")),
    "kubectl": json.dumps({"apiVersion": "v1", "items": NODES, "kind": "List"}, indent=4),
    "two lists": "\n".join(json.dumps({"kind": "NodeList", "items": half}) for half in (NODES[:30], NODES[30:])),
    "other items first": json.dumps({"metadata": {"items": NODES[::-1][:50]}, "kind": "NodeList", "items": NODES}),
}


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(content, "_SMALL", 10)
    monkeypatch.setattr(parts, "PART_BYTES", 5000)


@pytest.mark.parametrize("form", FORMS)
def test_every_item_is_found_once(small_parts, form):
    Path("nodes.json").write_text(FORMS[form])
    assert [json.loads(bytes(raw)) for raw in read_path("nodes.json", START).documents["Node"]] == NODES


@pytest.mark.parametrize(
    "spoil", [lambda text: text[:-2], lambda text: text.replace('"n20"', "n20")], ids=["cut", "wrong"]
)
def test_a_fault_in_any_part_refuses_the_list(small_parts, spoil):
    Path("nodes.json").write_text(spoil(FORMS["compact"]))
    with pytest.raises(Refused, match=r"cut off|malformed"):
        read_path("nodes.json", START)


@pytest.mark.parametrize("form", ["compact", "kubectl"])
def test_one_list_is_really_read_in_parts(small_parts, form):
    Path("nodes.json").write_text(FORMS[form])
    found, rest = parts.leading_items(content.read_file("nodes.json"))
    assert [json.loads(bytes(raw)) for raw in found] + json.loads(rest)["items"][1:] == NODES


def test_a_list_of_pods_takes_much_less_memory_than_its_file():
    padding = {"volumes": "x" * 20_000}
    Path("pods.json").write_text(
        json.dumps({"kind": "PodList", "items": [pod(f"p{n}", spec=padding) for n in range(10_000)]})
    )
    script = """
import re, datetime, pathlib
from nodeledger.extract.files.path import read_path
from nodeledger.kinds import KINDS
print(len(read_path("pods.json", datetime.datetime.now(datetime.UTC), kinds=KINDS).documents["Pod"]))
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""
    if not Path("/proc/self/status").exists():
        pytest.skip("the peak memory is read from Linux's /proc")
    count, kilobytes = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert count == 10_000
    assert kilobytes * 1000 < Path("pods.json").stat().st_size / 2
