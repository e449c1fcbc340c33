import json

import pytest

from nodeledger.extract.files.path import read_path
from nodeledger.extract.files.refusals import Refused
from tests.support.events import event
from tests.support.nodes import hour
from tests.support.saved import as_yaml, beating, listed, pack, read, save
from tests.support.views import stamp

NODES = listed(beating("a", 1), beating("b", 2))
EVENTS = [event("a", "Rebooted", 3), event("p", "Pulled", 5, kind="Pod"), event("b", "RemovingNode", 4)]
NEW = {"involvedObject": "regarding", "message": "note", "lastTimestamp": "deprecatedLastTimestamp"}
OF_NEW_API = [{NEW.get(key, key): one[key] for key in one} | {"apiVersion": "events.k8s.io/v1"} for one in EVENTS]
LINES = [json.dumps({key: one[key] for key in one if key not in ("kind", "apiVersion")}) for one in EVENTS]
MESSAGE = '{"level": "info", "message": "Reading config"}'

FORMS = {
    "list": listed(*EVENTS),
    "yaml": as_yaml(listed(*EVENTS)),
    "the new api": listed(*OF_NEW_API),
    "one page": {"kind": "EventList", "items": list(map(json.loads, LINES)), "metadata": {"continue": "x"}},
    "a late watch": "".join(json.dumps({"type": "MODIFIED", "object": one}) for one in EVENTS),
    "exporter": "\n".join([MESSAGE, LINES[0], MESSAGE, *LINES, MESSAGE]),
    "exporter with plain messages": "\r\n".join(["I0831 Starting {workers}", *LINES, "Error: lost lease"]),
    "exporter with timestamps": "".join(f"{stamp(9)} {line}\n" for line in [MESSAGE, *LINES]),
    "exporter cut at both ends": "\n".join([LINES[0][30:], *LINES, LINES[0][:50]]),
    "one with no name": listed(*EVENTS, {"kind": "Event", "metadata": {}}),
    "one from a wrong clock": listed(*EVENTS, event("p", "Pulled", 900_000, kind="Pod")),
}


def reasons(path, **options):
    return [one["reason"] for one in read(path, **options)["Event"]]


@pytest.mark.parametrize("form", FORMS)
def test_events_about_nodes_are_read_and_dated_by_the_newest_event(form):
    path = save("saved", FORMS[form])
    assert reasons(path) == ["Rebooted", "RemovingNode"]
    assert (read_path(path).taken_at, read_path(path).own_times) == (hour(5), {"Event": hour(5)})
    assert read_path(path, hour(7)).own_times == {}


@pytest.mark.parametrize("name", ["default/events.json", "event-exporter.log", "other.json"])
def test_in_a_folder_events_keep_their_own_time(name):
    path = pack("dump", {"nodes.json": NODES, name: FORMS["exporter"]}, "folder")
    assert reasons(path) == ["Rebooted", "RemovingNode"]
    assert (read_path(path).taken_at, read_path(path).own_times) == (hour(2), {"Event": hour(5)})


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(listed(*EVENTS), indent=2)[:-99],
        b"\0\1",
        b'{"kind": "Event", "metadata": {"name": "\xff"}}',
        "[" * 5000,
        {"kind": "Status", "message": "events is forbidden"},
        {"kind": "EventList"},
        listed(),
        listed(beating("a", 9), **{"continue": "x"}),
        listed(EVENTS[1]),
    ],
    ids=range(9),
)
def test_no_file_of_events_stops_the_nodes_or_changes_them(content):
    path = pack("dump", {"nodes.json": NODES, "default/events.json": content}, "folder")
    assert read(path) == {"Node": NODES["items"]}


def test_a_cut_file_of_nodes_is_not_taken_for_a_log():
    text = "\n".join([*LINES, *map(json.dumps, NODES["items"])])
    with pytest.raises(Refused, match="cut off"):
        read_path(save("saved", text[:-50]))


def test_a_real_exporters_log(corpus):
    saved = read_path(str(corpus.parent / "samples" / "aks-1.29-event-exporter.log.gz"))
    kinds = {json.loads(bytes(one))["involvedObject"]["kind"] for one in saved.documents["Event"]}
    assert (kinds, saved.taken_at.isoformat(), saved.warnings) == ({"Node"}, "2024-08-31T05:04:11+00:00", [])
