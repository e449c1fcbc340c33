import re
from pathlib import Path

from nodeledger.registry import built_in

PAGE = Path(__file__).parents[3] / "docs" / "tables.md"


def test_the_data_dictionary_is_not_stale(cli):
    assert cli("schema", "docs").stdout == PAGE.read_text(encoding="utf-8"), "run: make docs"


def test_its_diagram_and_its_links_name_only_what_it_describes():
    page = PAGE.read_text(encoding="utf-8")
    described = set(re.findall(r"^### (\w+)$", page, re.MULTILINE))
    diagram = set(re.findall(r"\w+_\w+", page.split("```")[1])) - {"node_uid", "node_name"}
    assert diagram
    assert diagram <= described
    assert set(re.findall(r"\]\(#(\w+)\)", page)) == described


def test_it_has_every_table_and_the_views_and_macros_with_their_comments(cli):
    page = cli("schema", "docs").stdout
    assert [
        name for name in (*built_in().public, "node_lifetimes", "fleet_series") if f"\n### {name}\n" not in page
    ] == []
    assert "| `added_at` | TIMESTAMPTZ |  | `.spec.taints.timeAdded` | When the taint was added" in page
