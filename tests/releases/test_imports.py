"""Each function of release 78dcf29's manual, from the module that defined it then."""

from importlib import import_module

import pytest

import nodeledger

HOMES = {
    "Config": "config",
    "NodeledgerError": "errors",
    "connect": "analytics.connection",
    "import_files": "importing",
    "load_inbox": "load.run",
    "snapshot": "collect",
    "to_tables": "api",
    "verify": "load.verify",
}


@pytest.mark.parametrize("name", HOMES)
def test_a_documented_name_is_still_where_it_was(name):
    assert getattr(import_module(f"nodeledger.{HOMES[name]}"), name) is getattr(nodeledger, name)


def test_the_maintenance_functions_are_still_where_they_were():
    from nodeledger.load import correct, maintain
    from nodeledger.maintain.prune import prune
    from nodeledger.maintain.scrub import scrub

    assert (maintain.prune, correct.scrub) == (prune, scrub)
