"""The routes, and what every response has in common."""

import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial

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
from nodeledger.dashboard import addresses, responses, runtime
from nodeledger.dashboard.pages import reports
from nodeledger.dashboard.source import Source
from nodeledger.warehouse.location import Warehouse

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def create_app(warehouse: Warehouse, config: Config, hosts: Sequence[str]) -> Starlette:
    routes = [
        Route("/", partial(responses.page, address=addresses.TABS["Fleet"])),
        *(Route(f"/{tab.lower()}", partial(responses.page, address=each)) for tab, each in addresses.TABS.items()),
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
    handlers = dict.fromkeys(responses.FAILURES, responses.failure)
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


def _cluster_or_node(request: Request) -> Response:
    reader = request.app.state.source.reader()
    return responses.page(request, addresses.of_cluster_or_node(reader, request.path_params["rest"]))


def _report(request: Request) -> Response:
    return responses.page(request, addresses.of_report(request.path_params["name"]))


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
