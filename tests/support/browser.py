"""A real `nodeledger dashboard` process, and chromium to look at it."""

import csv
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest
from playwright.sync_api import expect, sync_playwright

LAST_PANELS = {
    "Fleet": "outages",
    "Timeline": "events",
    "Upgrades": "software",
    "Capacity": "drift",
    "Collection": "disk",
}
_PATIENCE_MS = 60_000
_DRAWN = """last => document.querySelector(`[data-test-script-state="notRunning"] .st-key-panel-${last}`)
    && !document.querySelector('[data-stale="true"], [data-testid="stSkeleton"]')
    && [...document.querySelectorAll('[data-testid="stVegaLiteChart"]')].every(c => c.querySelector(".marks"))"""


@contextmanager
def served(warehouse):
    """Yield the URL of the warehouse's dashboard. A traceback in its log fails the test."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = warehouse.with_name(f"dashboard-{port}.log")
    command = [sys.executable, "-m", "nodeledger", "dashboard", "--port", str(port), "--warehouse", str(warehouse)]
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


class Visitor:
    def __init__(self, page):
        self.page = page

    def open(self, url, last="outages"):
        self.page.goto(url)
        self.wait(last)

    def go(self, title):
        self.page.get_by_role("link", name=title, exact=True).click()
        self.wait(LAST_PANELS[title])

    def wait(self, last):
        self.page.wait_for_function(_DRAWN, arg=last)
        expect(self.page.locator('[data-testid="stException"], [data-testid="stAlert"]')).to_have_count(0)

    def panel(self, name):
        return self.page.locator(f".st-key-panel-{name}")

    def tile(self, label):
        tile = self.page.get_by_test_id("stMetric").filter(has=self.page.get_by_text(label, exact=True))
        return tile.get_by_test_id("stMetricValue")

    def table(self, name):
        return (
            self.panel(name)
            .locator("tr:has(td)")
            .evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.innerText))")
        )

    def legend(self, name):
        return self.panel(name).locator(".role-legend-label text").all_text_contents()

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label).click()
        self.page.get_by_role("option", name=option, exact=True).click()
        self.page.keyboard.press("Escape")

    def type(self, label, text):
        self.page.get_by_role("textbox", name=label).fill(text)
        self.page.keyboard.press("Enter")

    def follow_lane(self, label):
        lane = self.panel("lanes").locator(f'path[aria-label*="{label}"]').first
        lane.hover()
        expect(self.page.locator("#vg-tooltip-element")).to_be_visible()
        with self.page.expect_event("load"):
            lane.click()
        self.wait("lanes")

    def csv(self, name):
        with self.page.expect_download() as download:
            self.panel(name).get_by_role("button", name="CSV").click()
        with open(download.value.path(), encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    def sql(self, name):
        self.panel(name).get_by_role("button", name="SQL").click()
        body = self.page.get_by_test_id("stPopoverBody")
        text = body.locator("code").text_content()
        self.page.keyboard.press("Escape")
        expect(body).to_have_count(0)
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
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=offline)


@pytest.fixture
def visitor(browser):
    """In a zone far from UTC. A script's error, or a request to anywhere but the dashboard, fails the test."""
    with browser.new_context(viewport={"width": 1440, "height": 1500}, timezone_id="Pacific/Auckland") as context:
        context.set_default_timeout(_PATIENCE_MS)
        page, requests, errors = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        yield Visitor(page)
    assert [url for url in requests if not url.startswith(("http://127.0.0.1:", "data:", "blob:"))] == []
    assert errors == []
