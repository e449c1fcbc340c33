"""A real `nodeledger dashboard` process, and chromium to look at it."""

import csv
import io
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest
import urllib3
from playwright.sync_api import expect, sync_playwright

TABS = (
    "Nodes",
    "Timeline",
    "Reliability",
    "Upgrades",
    "Security",
    "Capacity",
    "Cost",
    "Collection",
    "Reports",
    "Fleet",
)
_PATIENCE_MS = 60_000
_EMPTY_CHARTS = """() => [...document.querySelectorAll(".chart")]
    .filter(chart => ![...chart.querySelectorAll(".role-mark path")].some(mark => mark.getBBox().width > 0))
    .map(chart => chart.closest("section").id)"""


@contextmanager
def served(warehouse, *flags):
    """Yield the URL of the warehouse's dashboard. A traceback in its log fails the test."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = warehouse.with_name(f"dashboard-{port}.log")
    command = [sys.executable, "-m", "nodeledger", "dashboard", f"--port={port}", f"--warehouse={warehouse}", *flags]
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file, cwd=log.parent) as server:
        try:
            while True:
                assert server.poll() is None, log.read_text()
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
    assert "Traceback" not in log.read_text(), log.read_text()


def get(url, **options):
    return urllib3.request("GET", url, timeout=_PATIENCE_MS / 1000, retries=False, **options)


def get_csv(url):
    response = get(url)
    assert response.status == 200, response.data
    return list(csv.DictReader(io.StringIO(response.data.decode())))


class Visitor:
    def __init__(self, page):
        self.page = page

    def open(self, url):
        response = self.page.goto(url)
        assert response.status == 200, self.page.inner_text("body")
        self.check()

    def follow(self, link, **options):
        with self.page.expect_event("load"):
            link.click(**options)
        self.check()

    def go(self, tab):
        self.follow(self.page.get_by_role("navigation", name="Pages", exact=True).get_by_role("link", name=tab))
        expect(self.page.locator("h1")).to_have_text(tab)

    def check(self):
        """Every chart has marks, and nothing sticks out of the window."""
        self.page.wait_for_selector("main[data-drawn]")
        assert self.page.evaluate(_EMPTY_CHARTS) == []
        assert self.page.evaluate("() => document.documentElement.scrollWidth <= innerWidth"), self.page.url

    def panel(self, name):
        return self.page.locator(f"section#{name}")

    def link(self, panel, name):
        return self.panel(panel).get_by_role("link", name=name, exact=True).first

    def tile(self, label):
        return self.page.locator(".tile").filter(has=self.page.get_by_text(label, exact=True)).locator("b")

    def table(self, name):
        rows = self.panel(name).locator("tbody tr")
        return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))")

    def legend(self, name):
        return self.panel(name).locator("figcaption span").all_text_contents()

    def drawn(self, name):
        """The data that a panel's chart was given."""
        return self.panel(name).locator("script").evaluate("script => JSON.parse(script.textContent).datasets")

    def choose(self, menu, option):
        self.page.locator("summary", has_text=menu).click()
        self.page.get_by_role("checkbox", name=option, exact=True).check()
        self.follow(self.page.locator("details[open] button"))

    def type(self, label, text):
        field = self.page.get_by_label(label).first
        field.fill(text)
        with self.page.expect_event("load"):
            field.press("Enter")
        self.check()

    def csv(self, name):
        return get_csv(self.link(name, "CSV").evaluate("link => link.href"))

    def sql(self, name):
        self.panel(name).get_by_role("button", name="SQL").click()
        text = self.page.locator(":popover-open").text_content()
        self.page.keyboard.press("Escape")
        return text


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright's event loop is in the way of any other test that runs one."""
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=_PATIENCE_MS)
    offline = [
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    own_allocator = os.environ | {"LD_PRELOAD": ""}
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=offline, env=own_allocator)


@pytest.fixture
def visitor(browser):
    """In a zone far from UTC. A script's error, a breach of the page's policy or a request elsewhere fails the test."""
    with browser.new_context(viewport={"width": 1440, "height": 1500}, timezone_id="Pacific/Auckland") as context:
        context.set_default_timeout(_PATIENCE_MS)
        page, requests, errors = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield Visitor(page)
    assert [url for url in requests if not url.startswith("http://127.0.0.1:")] == []
    assert errors == []
