"""How long each dashboard page takes to draw, uncached: `python -m benchmarks.dashboard WAREHOUSE [WINDOW]`.

The time runs from a click on the page's tab until its queries are done and every chart is painted.
"""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress

from playwright.sync_api import sync_playwright

PAGES = {"Timeline": "events", "Upgrades": "software", "Capacity": "drift", "Collection": "disk", "Fleet": "outages"}
DRAWN = """last => document.querySelector(`[data-test-script-state="notRunning"] .st-key-panel-${last}`)
    && [...document.querySelectorAll('[data-testid="stVegaLiteChart"]')]
        .every(chart => chart.querySelector(".marks"))"""


def main(warehouse: str, window: str = "30d") -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = subprocess.Popen(
        [sys.executable, "-m", "nodeledger", "dashboard", f"--port={port}", "--warehouse", warehouse]
    )
    try:
        while server.poll() is None:
            time.sleep(0.2)
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
            )
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            started = time.monotonic()
            page.goto(f"http://127.0.0.1:{port}/?window={window}")
            page.wait_for_function(DRAWN, arg="outages", timeout=120_000)
            print(f"Fleet, in a new browser  {time.monotonic() - started:.1f} s")
            for title, last in PAGES.items():
                if title == "Fleet":
                    time.sleep(61)  # Its results are kept for a minute.
                started = time.monotonic()
                page.get_by_role("link", name=title, exact=True).click()
                page.wait_for_function(DRAWN, arg=last, timeout=120_000)
                print(f"{title:24} {time.monotonic() - started:.1f} s")
                assert window == "30d" or f"window={window}" in page.url
    finally:
        server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
