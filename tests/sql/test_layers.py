"""The order of the folders of sql/, and what each fact declares."""

from importlib.resources import files

import pytest

from nodeledger.kinds import KINDS
from nodeledger.warehouse import catalog
from nodeledger.warehouse.facts import facts
from tests.support.nodes import rows

APART = {"scopes", "reports", "checks", "panels", "commands", "load", "templates", "postgres"}


def test_every_folder_has_a_place():
    folders = {entry.name for entry in files("nodeledger.sql").iterdir() if entry.is_dir()}
    assert folders - {"__pycache__"} == {*catalog.LAYERS, *APART}


def test_each_layer_uses_only_itself_and_those_before_it():
    """No name leads to a report, a check, a panel or the SQL of loading, since those are not in the catalog."""
    place = {name: catalog.LAYERS.index(each.layer) for name, each in catalog.definitions().items()}
    uses = [(name, used) for name, each in catalog.definitions().items() for used in catalog.names_used(each.sql)]
    assert ("node_spans", "node_lives") in uses
    assert [(name, used) for name, used in uses if place.get(used, 0) > place[name]] == []


@pytest.mark.parametrize("fact", [fact for fact in facts().values() if fact.time], ids=lambda fact: fact.name)
def test_a_fact_declares_all_that_it_reads(fact):
    source = {table.name: kind.name for kind in KINDS.values() for table in kind.tables}
    source |= {name: name for name in ("bill_charges", "prices", "software_matches")}
    tables = {
        catalog.relations()[name][0].name for name in catalog.needed_by(fact.query) if name in catalog.relations()
    }
    if "coverage_steps_within" in catalog.needed_by(fact.query):
        tables.discard("kube_events")  # Its steps of other kinds are filtered out.
    assert [table for table in tables if table in source and not fact.follows(source[table])] == []


@pytest.mark.parametrize("name", facts())
def test_no_two_rows_of_a_fact_share_its_grain(demo_warehouse, name):
    grain = ", ".join(facts()[name].grain.split())
    assert rows(demo_warehouse, f"select max(n) from (select count(*) as n from {name} group by {grain})") == [(1,)]
