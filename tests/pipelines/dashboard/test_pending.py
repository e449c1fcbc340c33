"""On a large warehouse a browser gets the page first, and its slow panels afterwards."""

import socket
import threading

import uvicorn

from nodeledger.config import NO_CONFIG
from nodeledger.dashboard import responses
from nodeledger.dashboard.app import create_app
from nodeledger.warehouse.location import Warehouse
from tests.support.browser import get
from tests.support.nodes import load, node, put
from tests.support.views import ago


def test_slow_panels_fill_in_and_a_program_gets_them_all_at_once(visitor, warehouse, monkeypatch):
    for hours in (3, 2, 1):
        put(warehouse, "prod", ago(hours), [node("a"), node("b", ready=str(hours != 2))])
    load(warehouse)
    monkeypatch.setattr(responses, "_LARGE", 0)
    monkeypatch.setattr(responses, "_MOST_SECONDS", 0)
    server = uvicorn.Server(
        uvicorn.Config(create_app(Warehouse(warehouse), NO_CONFIG, ["*"]), ws="none", log_config=None)
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/reliability"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            assert "data-pending" in visitor.page.goto(address).text()
            visitor.check()
            assert visitor.page.locator("[data-pending]").count() == 0
            assert (visitor.tile("Faults").inner_text(), visitor.table("outages")[0][-1]) == ("1", "b")
            assert visitor.drawn("availability")["points"] != []
            assert b"data-pending" not in get(f"{address}?window=7d").data
        finally:
            server.should_exit = True
            thread.join()
