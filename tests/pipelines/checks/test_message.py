"""What a message may hold."""

import json
import re

import pytest
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.slack import NotifySlack

from nodeledger.checks.destinations import destinations
from nodeledger.checks.history import Finding
from nodeledger.checks.message import compose, inert
from nodeledger.config import Config
from tests.support.nodes import START
from tests.support.webhook import webhook

ACTIVE = "<!channel> @everyone <@1> <at>x</at> *b* _i_ `c` [l](http://x.test) <b>&lt;\n# h"


def finding(cluster, name):
    return Finding("id", "down", cluster, name, name, None, None, START)


@pytest.mark.parametrize(
    "name", ["ip-10-0-0-1.ec2.internal", "gke_shop_europe-west1_prod", "arn:aws:eks:x:1:cluster/a"]
)
def test_ordinary_names_are_left_as_they_are(name):
    assert inert(name) == name


def test_text_from_a_cluster_is_no_mention_or_markup_in_what_slack_and_discord_receive(monkeypatch):
    assert not re.search(r"[<>@*_`\[\]&#\n]|://", inert(ACTIVE))
    with webhook() as hook:
        monkeypatch.setattr(NotifySlack, "webhook_url", f"http://{hook.address}")
        monkeypatch.setattr(NotifyDiscord, "notify_url", f"http://{hook.address}")
        found, errors = destinations(Config(notify=["slack://T1/B1/token", f"discord://{'1' * 24}/{'t' * 64}"]))
        for destination in found:
            destination.send(compose([finding(ACTIVE, ACTIVE)], START, 1, destination.room))
    assert (len(hook.received), errors) == (2, [])
    for payload in map(json.dumps, hook.received):
        assert "everyone" in payload
        assert not re.search(r"[<@`]|allow_mentions|://x\.test", payload)


@pytest.mark.parametrize("room", [120, 750, 1500])
@pytest.mark.parametrize("clusters", [1, 300])
def test_a_message_about_thousands_of_nodes_is_short_and_counts_them_all(room, clusters):
    message = compose([finding(f"c{n % clusters}", f"node-{n}") for n in range(3000)], START, 3000, room)
    assert message.title == "nodeledger findings: 3,000 started, 3,000 open"
    assert message.body.startswith("Started: down in c0: node-0")
    assert len(message.body) <= room
    assert "more" in message.body.splitlines()[-1]
