"""Pages, downloads and failures as HTTP responses."""

import json
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response

from nodeledger.dashboard import freshness, runtime
from nodeledger.dashboard.links import Links
from nodeledger.dashboard.markup import render
from nodeledger.dashboard.panel import PAGE_ROWS, Page, all_rows, draw_page
from nodeledger.dashboard.scope import DEFAULT_WINDOW, WINDOWS, Scope
from nodeledger.dashboard.source import version, why_pruned
from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.formatting import as_json, csv_line
from nodeledger.warehouse.location import NoWarehouse

_TABS = ("Fleet", "Nodes", "Timeline", "Upgrades", "Capacity", "Collection", "Reports")
_LONGEST_HEADER = 2000


def links_of(request: Request) -> Links:
    return Links(request.scope["raw_path"].decode(), request.query_params)


def version_of(request: Request) -> str:
    """Changes with each load. An open page asks for it every few seconds."""
    try:
        return version(request.app.state.source.warehouse.manifest())
    except (NodeledgerError, OSError) as error:
        return type(error).__name__


def page(scope: Scope, shown: Page | str) -> Response:
    """`shown` is a page, or the address of the one to go to."""
    if isinstance(shown, str):
        return RedirectResponse(shown, 302)
    if name := scope.text("csv"):
        return download(name, "csv", *all_rows(scope, shown.panel(name)))
    values = {
        "page": shown,
        "scope": scope,
        "panels": draw_page(scope, shown),
        "page_rows": PAGE_ROWS,
        "freshness": freshness.summary(scope),
        "warnings": freshness.warnings(scope) if shown.warnings is None else shown.warnings,
        "tags": sorted({f"{key}={value}" for row in scope.known.values() for key, value in row["tags"].items()}),
        "windows": WINDOWS,
        "window": scope.text("window") or DEFAULT_WINDOW,
    }
    values |= {"title": shown.title, "tab": shown.section or shown.title}
    return _html("page", scope.links, version(scope.reader.manifest), shown.status, **values)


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
    links, status, message = links_of(request), 500, str(error)
    match error:
        case HTTPException():
            status, message = error.status_code, error.detail
        case UsageError():
            status = 400
        case NoWarehouse():
            status = 503
        case _ if pruned := why_pruned(error):
            status, message = 400, pruned
    if "csv" in links.query or links.path == "/metrics" or links.path.endswith((".csv", ".json")):
        return PlainTextResponse(f"{message}\n", status)
    if message == HTTPStatus.NOT_FOUND.phrase:
        message = f"There is no page at {links.path}."
    titles = {400: "That cannot be shown", 500: "The warehouse cannot be read", 503: "No snapshots yet"}
    title = titles.get(status, HTTPStatus(status).phrase.capitalize())
    values = {"title": title, "tab": "", "status": status, "message": message}
    return _html("failure", links, version_of(request), 200 if status == 503 else status, **values)


def _html(template: str, links: Links, load: str, code: int, /, **values: Any) -> Response:
    return HTMLResponse(render(template, links=links, version=load, tabs=_TABS, runtime=runtime.NAME, **values), code)
