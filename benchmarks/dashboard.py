"""How long each dashboard page takes, to its last chart painted: `python -m benchmarks.dashboard WAREHOUSE [WINDOW]`.

Each page is opened once, on one server, so no page is timed from results that it left behind.
"""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from benchmarks import year
from benchmarks.measure import NODELEDGER, judge, run, show
from nodeledger.analytics.connection import Reader

_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def demo_and_year(folder: Path) -> None:
    run(*NODELEDGER, "demo", "--warehouse", folder / "demo")
    year.build(folder / "year", year.recent_fleet(5_000))
    for name, window, most in (("demo", "30d", 0.5), ("year", "365d", 1.5)):
        first, others = time_pages(str(folder / name), window)
        judge(f"the {name}: the first page after start, seconds", first, most=2)
        judge(f"the {name}: the slowest other page, seconds", max(others), most=most)


def time_pages(warehouse: str, window: str = "30d") -> tuple[float, list[float]]:
    """The seconds from starting the command to the first page in a new browser, and those of each other page."""
    from playwright.sync_api import sync_playwright

    from nodeledger.dashboard import runtime
    from nodeledger.dashboard.addresses import TABS

    runtime.script()  # It is built once for each installation.
    with Reader(warehouse) as reader:
        [(cluster, uid)] = reader.query("select cluster, node_uid from nodes order by all limit 1").fetchall()
    tabs = [tab.lower() for tab in TABS if tab not in ("Fleet", "Reports")]
    paths = [*tabs, "reports/inventory", f"clusters/{quote(cluster)}", f"clusters/{quote(cluster)}/nodes/{quote(uid)}"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    with sync_playwright() as playwright:
        flags = ["--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(120_000)

        def painted(path: str, started: float, query: str = "") -> float:
            response = page.goto(f"http://127.0.0.1:{port}/{path}?{query}", wait_until="commit")
            if not response.ok:
                raise SystemExit(f"/{path} gave {response.status}.")
            times = []
            for mark in ("painted", "drawn"):
                page.wait_for_function(f"() => document.querySelector('main[data-{mark}]') !== null")
                page.evaluate(_PAINTED)
                times.append(time.monotonic() - started)
            first, seconds = times
            show(f"/{path}"[:56], f"{seconds:.2f} s, and {first:.2f} s without its slow panels")
            return seconds

        started = time.monotonic()
        command = [*NODELEDGER, "dashboard", f"--port={port}", "--warehouse", warehouse]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                while server.poll() is None:
                    time.sleep(0.02)
                    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                        break
                shown = f"window={window}"
                first = painted("", started, shown)
                others = [painted(path, time.monotonic(), "" if "reports" in path else shown) for path in paths]
                # Another end makes every query of the first page new, as a load would.
                return first, [*others, painted("fleet", time.monotonic(), f"{shown}&until=1h")]
            finally:
                server.terminate()


if __name__ == "__main__":
    time_pages(*sys.argv[1:])
