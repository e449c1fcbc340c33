"""Pages, downloads and failures as HTTP responses."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from typing import Any

import duckdb
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response

from nodeledger.dashboard import freshness, runtime
from nodeledger.dashboard.addresses import TABS, Address
from nodeledger.dashboard.links import Links
from nodeledger.dashboard.markup import render
from nodeledger.dashboard.panel import PAGE_ROWS, Drawn, Page, all_rows, draw_page
from nodeledger.dashboard.scope import DEFAULT_WINDOW, WINDOWS, Scope
from nodeledger.dashboard.source import version, why_pruned
from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.formatting import as_json, csv_line
from nodeledger.warehouse.location import NoWarehouse
from nodeledger.warehouse.manifest import Manifest

FAILURES = (HTTPException, NodeledgerError, OSError, duckdb.Error)
# With this many versions of nodes, a browser gets the page after this long, and the slower panels as they come.
_LARGE, _MOST_SECONDS = 100_000, 0.9
_LONGEST_HEADER = 2000


def links_of(request: Request) -> Links:
    return Links(request.scope["raw_path"].decode(), request.query_params)


def version_of(request: Request) -> str:
    """Changes with each load. An open page asks for it every few seconds."""
    try:
        return version(request.app.state.source.warehouse.manifest())
    except (NodeledgerError, OSError) as error:
        return type(error).__name__


def page(request: Request, address: Address) -> Response:
    """If the request is at fault, the page still has its forms, filled in as they were sent."""
    started, reader, links = time.monotonic(), request.app.state.source.reader(), links_of(request)
    try:
        address.check(links.query)
        scope = address.scope(reader, links)
        if isinstance(shown := address.page(scope), str):
            return RedirectResponse(shown, 302)
        if name := scope.text("csv"):
            return download(name, "csv", *all_rows(scope, shown.panel(name)))
        is_impatient = "text/html" in request.headers.get("Accept", "") and _is_large(reader.manifest)
        seconds = max(0, started + _MOST_SECONDS - time.monotonic()) if is_impatient else None
        return _page(scope, shown, draw_page(scope, shown, seconds), shown.status)
    except FAILURES as error:
        status, message = _explained(error)
        if status in (400, 404) and "csv" not in links.query:
            with suppress(*FAILURES):
                scope = address.scope(reader, replace(links, query=address.known_part(links.query)), is_blank=True)
                if isinstance(shown := address.page(scope), Page):
                    return _page(scope, shown, [], status, message)
        raise


def _page(scope: Scope, shown: Page, panels: list[Drawn], status: int, failure: str = "") -> Response:
    values = {
        "title": shown.title,
        "tab": shown.section or shown.title,
        "page": shown,
        "scope": scope,
        "panels": panels,
        "failure": failure,
        "page_rows": PAGE_ROWS,
        "freshness": freshness.summary(scope),
        "alarm": freshness.alarm(scope),
        "warnings": freshness.warnings(scope) if shown.warnings is None else shown.warnings,
        "windows": WINDOWS,
        "window": scope.links.query.get("window", "").strip() or DEFAULT_WINDOW,
    }
    return _html("page", scope.links, version(scope.reader.manifest), status, **values)


def _is_large(manifest: Manifest) -> bool:
    return sum(file.rows for file in manifest.files.get("nodes", ())) > _LARGE


def download(
    name: str, form: str, columns: Sequence[str], rows: Sequence[Sequence[Any]], warnings: Sequence[str] = ()
) -> Response:
    headers = {"Nodeledger-Warnings": json.dumps(" ".join(warnings)[:_LONGEST_HEADER])} if warnings else {}
    if form == "json":
        records = [dict(zip(columns, row, strict=True)) for row in rows]
        return Response(as_json(records) + "\n", headers=headers, media_type="application/json")
    headers["Content-Disposition"] = f'attachment; filename="{name}.csv"'
    return Response("".join(map(csv_line, (columns, *rows))), headers=headers, media_type="text/csv")


def failure(request: Request, error: Exception) -> Response:
    """A program gets the message alone. An empty warehouse is no fault to a visitor, whose page fills by itself."""
    links, (status, message) = links_of(request), _explained(error)
    if "csv" in links.query or links.path == "/metrics" or links.path.endswith((".csv", ".json")):
        return PlainTextResponse(f"{message}\n", status)
    if message == HTTPStatus.NOT_FOUND.phrase:
        message = f"There is no page at {links.path}."
    titles = {400: "That cannot be shown", 500: "The warehouse cannot be read", 503: "No snapshots yet"}
    title = titles.get(status, HTTPStatus(status).phrase.capitalize())
    values = {"title": title, "tab": "", "status": status, "message": message}
    return _html("failure", links, version_of(request), 200 if status == 503 else status, **values)


def _explained(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException():
            return error.status_code, error.detail
        case UsageError():
            return 400, str(error)
        case NoWarehouse():
            return 503, str(error)
    return (400, pruned) if (pruned := why_pruned(error)) else (500, str(error))


def _html(template: str, links: Links, load: str, code: int, /, **values: Any) -> Response:
    return HTMLResponse(render(template, links=links, version=load, tabs=TABS, runtime=runtime.NAME, **values), code)
