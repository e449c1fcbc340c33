"""The addresses, and what every response has in common."""

import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

import duckdb
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from nodeledger.analytics.metrics import exposition
from nodeledger.analytics.status import read_status
from nodeledger.config import Config
from nodeledger.dashboard import responses, runtime
from nodeledger.dashboard.pages import capacity, cluster, collection, fleet, node, nodes, reports, timeline, upgrades
from nodeledger.dashboard.panel import Page
from nodeledger.dashboard.scope import Scope, known_clusters, no_such_cluster
from nodeledger.dashboard.source import Source
from nodeledger.errors import NodeledgerError
from nodeledger.warehouse.location import Warehouse

_PAGES: dict[str, Callable[[Scope], Page | str]] = {
    "/": fleet.page,
    "/fleet": fleet.page,
    "/nodes": nodes.page,
    "/timeline": timeline.page,
    "/upgrades": upgrades.page,
    "/capacity": capacity.page,
    "/collection": collection.page,
    "/reports": reports.index,
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_FAILURES = (HTTPException, NodeledgerError, OSError, duckdb.Error)


def create_app(warehouse: Warehouse, config: Config, hosts: Sequence[str]) -> Starlette:
    routes = [
        *(Route(path, _endpoint(page)) for path, page in _PAGES.items()),
        Route("/clusters/{rest:path}", _cluster_or_node),
        Route("/reports/{name}.{form}", _report_file),
        Route("/reports/{name}", _report),
        Route("/healthz", lambda request: PlainTextResponse("ok\n")),
        Route("/metrics", _metrics),
        Route("/version", lambda request: PlainTextResponse(responses.version_of(request))),
        Route(f"/static/{runtime.NAME}", _runtime),
        Mount("/static", StaticFiles(packages=[("nodeledger.dashboard", "static")])),
    ]
    middleware = [
        Middleware(GZipMiddleware, compresslevel=1),
        Middleware(BaseHTTPMiddleware, dispatch=_with_headers),
        Middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False),
    ]
    handlers = dict.fromkeys(_FAILURES, responses.failure)
    app = Starlette(routes=routes, middleware=middleware, exception_handlers=handlers, lifespan=_warmed)
    app.router.redirect_slashes = False  # Its redirect is absolute, and would leave a proxy's prefix.
    app.state.source, app.state.building = Source(warehouse, config), threading.Lock()
    return app


@asynccontextmanager
async def _warmed(app: Starlette) -> AsyncIterator[None]:
    def build() -> None:
        with app.state.building, suppress(Exception):  # The request for it then says what is wrong.
            runtime.script()

    threading.Thread(target=build, daemon=True).start()
    yield


async def _with_headers(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await call_next(request)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _endpoint(page: Callable[[Scope], Page | str]) -> Callable[[Request], Response]:
    def endpoint(request: Request) -> Response:
        scope = Scope(request.app.state.source.reader(), responses.links_of(request))
        return responses.page(scope, page(scope))

    return endpoint


def _cluster_or_node(request: Request) -> Response:
    """A cluster's name may hold slashes, so the known names say where it ends."""
    reader, rest = request.app.state.source.reader(), request.path_params["rest"]
    known = known_clusters(reader)
    name = max((name for name in known if rest == name or rest.startswith(f"{name}/nodes/")), key=len, default=None)
    if name is None:
        raise no_such_cluster(rest.partition("/nodes/")[0], known)
    scope = Scope(reader, responses.links_of(request), name)
    uid = rest.removeprefix(f"{name}/nodes/")
    return responses.page(scope, cluster.page(scope) if rest == name else node.page(scope, uid))


def _report(request: Request) -> Response:
    """A report chooses its own clusters, since it may go by the tags that they once had."""
    scope = Scope(request.app.state.source.reader(), responses.links_of(request), is_filtered=False)
    return responses.page(scope, reports.page(scope, request.path_params["name"]))


def _report_file(request: Request) -> Response:
    name, form = request.path_params["name"], request.path_params["form"]
    if form not in ("csv", "json"):
        raise HTTPException(404, f'A report comes as .csv or .json, not ".{form}".')
    answer = reports.answer(request.app.state.source.reader(), responses.links_of(request), name)
    return responses.download(answer.report.name, form, answer.columns, answer.rows, answer.warnings)


def _metrics(request: Request) -> Response:
    source = request.app.state.source
    text = exposition(read_status(source.warehouse, source.config.sync))
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")


def _runtime(request: Request) -> Response:
    with request.app.state.building:
        script = runtime.script()
    return Response(script, headers={"Cache-Control": "max-age=31536000, immutable"}, media_type="text/javascript")
