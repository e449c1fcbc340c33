"""Alerts on incident services: open while their findings are, and no longer."""

import json
import logging
import re
from itertools import count

import pytest

import nodeledger
from nodeledger.checks.destinations import Destination
from nodeledger.config import Config
from tests.support.checks import DOWN, configure, observe
from tests.support.pagers import API_KEY, pagers

PAGERDUTY, OPSGENIE = f"pagerduty://routing@{API_KEY}", f"opsgenie://{API_KEY}"
UUID = "12345678-1234-4234-8234-123456789012"
CLOSING = {
    "events.pagerduty.com": PAGERDUTY,
    "api.opsgenie.com": OPSGENIE,
    "api.eu.opsgenie.com": f"{OPSGENIE}?region=eu",
    "api.atlassian.com": f"jira://{API_KEY}",
    "signals.firehydrant.com": f"firehydrant://{UUID}",
    "goalert.test": f"goalert://goalert.test/{UUID}",
    "api.ilert.com": "ilert://il1api0123456789abcdef",
    "api.incident.io": "incidentio://01GW2G3V0S59R238FAHPDS1R66/token",
    "opsimate.test": "opsimate://token@opsimate.test",
    "api.squadcast.com": f"squadcast://{'a' * 40}",
    "api.pagertree.com": "pagertree://int_0123456789",
    "connect.signl4.com": "signl4://secret",
    "alert.victorops.com": "splunk://route@apikey",
}


@pytest.fixture
def server():
    with pagers() as server:
        yield server


@pytest.fixture
def run(warehouse):
    """Observes the given nodes as down, and runs the checks."""
    minutes_ago = count(60, -1)

    def run(**down):
        observe(warehouse, next(minutes_ago) / 60, **down)
        return nodeledger.check(warehouse)

    return run


def nodes_in_alerts(server):
    """By host, the nodes that each open alert names."""
    return {
        host: [" ".join(re.findall(r"node\d", json.dumps(alert))) for alert in alerts.values()]
        for host, alerts in server.open.items()
    }


def test_with_a_plain_url_each_alert_is_open_until_its_last_finding_ends(server, run):
    configure(*CLOSING.values(), down=DOWN)
    for down, alerts in [
        (["node1", "node2"], ["node1 node2"]),
        (["node2", "node3"], ["node1 node2", "node3"]),
        (["node3", "node1"], ["node3", "node1"]),
        ([], []),
    ]:
        assert (run(a=down).errors, nodes_in_alerts(server)) == ([], dict.fromkeys(CLOSING, alerts))
    assert server.triggers == 3 * len(CLOSING)


def test_a_new_url_gets_an_alert_for_each_check_and_all_its_responders_are_on_it(server, run):
    checks = {"down": DOWN, "first": f"{DOWN} and node_name = 'node1'"}
    configure(**checks)
    run(a=["node1"])
    run(b=["node2"])
    configure(f"{OPSGENIE}/@ann/@bob", **checks)
    run()
    alerts = server.open["api.opsgenie.com"].values()
    assert [(each["message"], each["description"], len(each["responders"])) for each in alerts] == [
        ("nodeledger: down in 2 clusters", "Started: down in a: node1\nStarted: down in b: node2", 2),
        ("nodeledger: first in a", "Started: first in a: node1", 2),
    ]
    assert run(b=[]).sent == []
    configure(f"{OPSGENIE}/@ann/@bob", down=DOWN)
    run()
    assert [each["message"] for each in alerts] == ["nodeledger: down in 2 clusters"]


def test_a_url_with_its_own_key_has_one_alert_until_nothing_is_open(server, run):
    own = {
        "events.pagerduty.com": f"{PAGERDUTY}?action=map&dedup=my/key",
        "api.opsgenie.com": f"{OPSGENIE}?alias=my/key",
        "api.ilert.com": f"{CLOSING['api.ilert.com']}?dedup=my/key",
        "connect.signl4.com": "signl4://secret?external_id=my/key&status=new",
        "alert.victorops.com": "splunk://route@apikey?entity_id=my/key&action=critical",
    }
    configure(*own.values(), down=DOWN)
    for down in (["node1"], ["node1", "node2"], ["node2"]):
        run(a=down)
        assert {host: list(alerts) for host, alerts in server.open.items()} == {host: ["my/key"] for host in own}
    assert server.open["alert.victorops.com"]["my/key"]["message_type"] == "CRITICAL"
    run(a=[])
    assert (nodes_in_alerts(server), server.triggers) == ({host: [] for host in own}, 2 * len(own))


def test_a_service_that_cannot_close_is_sent_only_what_starts(server, run):
    urls = ["betterstack://token", f"spike://{'a' * 32}", f"xmatters://{UUID}@xmatters.test/{UUID}"]
    configure(*urls, "betterstack://token@logs.test", down=DOWN)
    for down in (["node1"], ["node2"], []):
        assert run(a=down).errors == []
    alerts = nodes_in_alerts(server)
    assert alerts.pop("logs.test") == ["node1", "node2 node1", "node2"]
    assert list(alerts.values()) == [["node1", "node2"]] * len(urls)


def test_a_refusal_to_close_holds_back_no_page_and_is_tried_again(server, run, caplog):
    caplog.set_level(logging.DEBUG)
    configure(OPSGENIE, down=DOWN)
    run(a=["node1"])
    server.refusal = lambda path: 500 if "/close" in path else None
    failed = run(a=["node2"])
    assert (failed.status, nodes_in_alerts(server)) == (1, {"api.opsgenie.com": ["node1", "node2"]})
    assert API_KEY not in repr(failed) + caplog.text
    server.refusal = lambda path: None
    assert (run().errors, nodes_in_alerts(server)) == ([], {"api.opsgenie.com": ["node2"]})


def test_what_started_and_ended_while_the_service_was_down_pages_nobody(server, run):
    configure(PAGERDUTY, OPSGENIE, down=DOWN)
    server.refusal = lambda path: 503
    assert len(run(a=["node1"]).errors) == 2
    server.refusal = lambda path: None
    assert (run(a=[]).errors, server.triggers) == ([], 0)


@pytest.mark.parametrize("down", [[], ["node1"]])
def test_a_run_that_is_killed_after_its_first_send_orphans_no_alert(server, run, monkeypatch, down):
    send = Destination.send

    def send_and_die(destination, message):
        send(destination, message)
        raise KeyboardInterrupt

    configure(PAGERDUTY, down=DOWN)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Destination, "send", send_and_die)
        run(a=["node1"])
    assert nodes_in_alerts(server) == {"events.pagerduty.com": ["node1"]}
    run(a=down)
    assert nodes_in_alerts(server) == {"events.pagerduty.com": down}


@pytest.mark.parametrize("where", ["warehouse", pytest.param("s3_warehouse", marks=pytest.mark.slow)])
def test_an_alert_closes_after_a_rename_and_a_scrub(request, where, server):
    warehouse, config = request.getfixturevalue(where), Config(duckdb="none", stale_after="10h")
    configure(PAGERDUTY, down=DOWN)
    observe(warehouse, 1, a=["node1"])
    nodeledger.check(warehouse)
    nodeledger.rename(warehouse, "a", "b", config)
    nodeledger.scrub(warehouse, "owner", config=config)
    nodeledger.check(warehouse)
    assert nodes_in_alerts(server) == {"events.pagerduty.com": ["node1"]}
    observe(warehouse, b=[])
    nodeledger.check(warehouse)
    assert (nodes_in_alerts(server), server.triggers) == ({"events.pagerduty.com": []}, 1)
