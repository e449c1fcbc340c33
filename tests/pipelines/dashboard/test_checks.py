"""The open findings, as programs get them."""

import nodeledger
from tests.support.browser import get, get_csv, served
from tests.support.nodes import load, node, put
from tests.support.views import ago


def test_open_findings_show_once_a_check_has_run(warehouse):
    put(warehouse, "a", ago(0), [node("<b>down", ready="False")])
    put(warehouse, "b", ago(0), [node("fine")])
    load(warehouse)
    with served(warehouse) as url:
        assert get(f"{url}/?panel=checks").status == 404
        nodeledger.check(warehouse, "not_ready")
        [finding] = get_csv(f"{url}/?csv=checks")
        assert (finding["check_name"], finding["subject"], float(finding["age"]) > 0) == ("not_ready", "<b>down", True)
        assert "&lt;b&gt;down</a>" in get(f"{url}/clusters/a?panel=checks").data.decode()
        assert "No finding is on record. " in get(f"{url}/clusters/b?panel=checks").data.decode()
        assert b'nodeledger_findings{check="not_ready",cluster="a"} 1\n' in get(f"{url}/metrics").data
