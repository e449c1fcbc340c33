"""The manual against the product."""

import re
from pathlib import Path

import click
import pytest

from nodeledger.cli import main
from nodeledger.config import Cluster, Config, Rule
from tests.support.transcripts import check_page

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands(group=main, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield from commands(command, f"{name} ") if isinstance(command, click.Group) else [(prefix + name, command)]


def test_the_readmes_output_is_real(demo_warehouse, tmp_path):
    (tmp_path / "demo-warehouse").symlink_to(demo_warehouse)
    check_page(ROOT / "README.md", tmp_path)


@pytest.mark.parametrize("name", [name for name, _ in commands()])
def test_every_command_has_examples_takes_the_common_options_and_has_its_own_documented(name):
    command, page = dict(commands())[name], (ROOT / "docs/commands.md").read_text().partition("## Extras")[0]
    [row] = re.findall(rf"^\| `{name}[ `].*", page, re.MULTILINE)
    options = {option.opts[0] for option in command.params if isinstance(option, click.Option)}
    common = {"--warehouse", "--config", "--log-format"}
    assert "Example" in command.help
    assert common <= options
    assert options - common == set(re.findall(r"(?<![\w-])(--?[a-z][\w-]*)", row.split(" | ")[0]))


def test_every_setting_is_documented():
    page = (ROOT / "docs/configuration.md").read_text()
    assert [key for shape in (Config, Cluster, Rule) for key in shape.__struct_fields__ if f"`{key}`" not in page] == []


def test_every_link_and_every_test_that_is_cited_exists():
    tests = "".join(file.read_text() for file in ROOT.glob("tests/**/*.py"))
    for page in PAGES:
        text = page.read_text()
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
        for name in re.findall(r"`(test_\w+)`", text):
            assert f"def {name}(" in tests, f"{page.name}: {name}"
