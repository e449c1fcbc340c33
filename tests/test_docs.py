"""The manual against the product."""

import re
from pathlib import Path

import click
import pytest

import nodeledger
from nodeledger.config import CheckEntry, Cluster, Config, Iceberg, Rule, Sync
from nodeledger.custom_kinds import CustomColumn, CustomKind
from nodeledger.demo import SimulatedFleet
from scripts.command_reference import COMMON, commands, reference
from tests.support.nodes import node
from tests.support.transcripts import check_page

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", read(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_readmes_output_is_real(demo_warehouse, tmp_path):
    (tmp_path / "demo-warehouse").symlink_to(demo_warehouse)
    check_page(ROOT / "README.md", tmp_path)


def test_the_tutorials_output_is_real(demo_warehouse, tmp_path):
    (tmp_path / "demo-warehouse").symlink_to(demo_warehouse)
    clusters = {"prod": [node("a"), node("b"), node("c")], "staging": [node("d")]}
    with SimulatedFleet(clusters) as fleet:
        kubeconfig = fleet.write_kubeconfig(tmp_path / "kubeconfig")
        check_page(ROOT / "docs/tutorial.md", tmp_path, KUBECONFIG=kubeconfig)


def test_the_command_reference_is_current():
    assert read("docs/commands.md") == reference(), "run: make docs"


@pytest.mark.parametrize("name", commands())
def test_every_command_has_examples_takes_the_common_options_and_describes_each_option(name):
    command = commands()[name]
    options = {option.opts[0]: option.help for option in command.params if isinstance(option, click.Option)}
    assert "Example" in command.help
    assert set(COMMON) <= set(options)
    assert [flag for flag, description in options.items() if not description] == []


def test_every_setting_has_a_row_that_describes_it():
    names = re.findall(r"^\| (`.*?) \|.* [^ |][^|]* \|$", read("docs/configuration.md"), re.MULTILINE)
    described = {*re.findall(r"`(\w+)`", " ".join(names)), "rules", "iceberg", "sync"}  # Those have sections.
    shapes = (Config, Cluster, Rule, CheckEntry, Iceberg, Sync, CustomKind, CustomColumn)
    assert [key for shape in shapes for key in shape.__struct_fields__ if key not in described] == []


def test_every_public_name_is_documented():
    assert [name for name in nodeledger.__all__ if not re.search(rf"`{name}[(`]", read("docs/python.md"))] == []


def test_the_readme_links_to_every_page():
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name})" not in read("README.md")] == []


def test_every_link_and_every_test_that_is_cited_exists():
    tests = "".join(read(file) for file in ROOT.glob("tests/**/*.py"))
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"
        for name in re.findall(r"`(test_\w+)`", read(page)):
            assert f"def {name}(" in tests, f"{page.name}: {name}"
