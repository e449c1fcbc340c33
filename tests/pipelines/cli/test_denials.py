"""A kind whose denial is expected changes no exit status and fills no log."""

import pytest

from tests.support.faulty import page, refusal, reply


@pytest.mark.with_facts
def test_only_status_and_the_configs_comments_say_what_to_grant(cli, faulty):
    faulty.paths = {"/apis": reply({"groups": []}), "/api/v1/events": refusal(403)}
    for name in "ab":
        faulty.add(name, page("n"))
    assert "lacks" not in cli("init").stdout
    assert "list and watch on events" in cli("init", "--dry-run").stdout
    taken = cli("snapshot")
    assert (taken.exit_code, "warning" in taken.stderr, "error" in taken.stderr) == (0, False, False)
    status = cli("status", "--max-age", "1h")
    assert status.exit_code == 0
    assert status.stderr.count("Not collected from a and b: Event. Grant list and watch on events") == 1
    assert cli("status", "-o", "json").stderr == ""

    faulty.paths["/api/v1/events"] = reply({"kind": "EventList", "items": []})
    cli("snapshot")
    assert "Grant" not in cli("status").stderr
