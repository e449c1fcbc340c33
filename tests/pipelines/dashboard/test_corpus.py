"""Real files are full of unknowns. Every page, panel and link works for each of them as a cluster."""

import html
import json
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, quote, urljoin, urlsplit

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from nodeledger.cli import main
from tests.support.browser import TABS, get, served
from tests.support.nodes import load, rows, skip_facts

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def imported(tmp_path_factory, corpus):
    warehouse = tmp_path_factory.mktemp("corpus") / "warehouse"
    files = sorted([*corpus.glob("*.json"), *corpus.glob("*.yaml")])
    with pytest.MonkeyPatch.context() as patch:
        skip_facts(patch)
        for number, file in enumerate(files):
            flags = [f"--cluster={file.stem}", f"--at={1 + number % 3}d", f"--warehouse={warehouse}"]
            assert CliRunner().invoke(main, ["import", str(file), *flags]).exit_code == 0
    load(warehouse)
    return warehouse, [name for (name,) in rows(warehouse, "select cluster from clusters")]


@pytest.fixture(scope="module")
def url(imported):
    with served(imported[0]) as address:
        yield address


def test_the_whole_corpus(visitor, url, imported, run):
    inventory = json.loads(run("report", "inventory", "-o", "json", "--warehouse", imported[0]).stdout)
    visitor.open(f"{url}/upgrades?panel=skew")
    assert any(row[2].startswith("unknown of") for row in visitor.table("skew"))
    for tab in TABS:
        visitor.go(tab)
        assert visitor.page.locator("div.warning, details.warning").count() <= 5
    total = sum(row["nodes"] for row in inventory)
    expect(visitor.tile("Nodes")).to_have_text(f"{total:,}")
    expect(visitor.tile("CPU cores").locator("+ small")).to_contain_text("unknown on")
    visitor.follow(visitor.tile("Nodes"))
    assert len(visitor.csv("nodes")) == total


def _sort(address):
    """Links that differ only in a name or a value are of one sort. Those to different panels are not."""
    parts = urlsplit(address)
    path = re.sub(r"^/clusters/[^/]+(/nodes/)?.*", r"/clusters\1", parts.path)
    return path, *sorted(
        {(name, name in ("panel", "csv") and value) for name, value in parse_qsl(parts.query)} - {("cluster", False)}
    )


def test_every_page_panel_and_link_of_each_cluster(url, imported):
    """A link that comes from a cluster's rows is opened for each cluster, and one that every page has, once."""

    def read(address):
        response = get(address)
        if response.status == 302:
            return read(urljoin(address, response.headers["Location"]))
        assert response.status == 200, (address, response.data.decode().rpartition("<main")[2][-1500:])
        return response.data.decode()

    def links(address, text):
        return [
            urljoin(address, html.unescape(link)) for link in re.findall(r'(?:<a [^>]*href=|"link":)"([^"#]+)', text)
        ]

    def visit(name):
        pages = [f"{url}/{tab.lower()}?cluster={quote(name)}" for tab in TABS] + [f"{url}/clusters/{quote(name)}"]
        texts = {address: read(address) for address in pages}
        found = [link.replace("\\u0026", "&") for address, text in texts.items() for link in links(address, text)]
        for link in {_sort(link): link for link in found if "/nodes" in link and "sort=" not in link}.values():
            found += links(link, read(link))
        return found

    with ThreadPoolExecutor(2) as threads:
        sorts = {_sort(link): link for found in threads.map(visit, imported[1]) for link in found}
        assert len([*threads.map(read, sorts.values())]) > 100
