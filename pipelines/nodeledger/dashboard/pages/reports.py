"""Any report, with its options as parameters. A new report or option shows here with no edit."""

from dataclasses import replace

from markupsafe import Markup
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException

from nodeledger.analytics.answers import Answer, prepare_report, run_report
from nodeledger.analytics.reports import Report, report_named, reports
from nodeledger.analytics.request import OPTIONS
from nodeledger.dashboard import counts
from nodeledger.dashboard.links import OF_ANY_PAGE, Links, Parameter
from nodeledger.dashboard.markup import anchor, part
from nodeledger.dashboard.panel import Page, Panel
from nodeledger.dashboard.queries import Query
from nodeledger.dashboard.scope import Scope, choosing_clusters
from nodeledger.dashboard.source import PageReader
from nodeledger.dashboard.tables import Table
from nodeledger.errors import UsageError

_HINTS = {"cluster": "prod-*", "tag": "KEY=VALUE", "label": "KEY=VALUE", "from": "7d", "to": "now", "step": "1d"}
_HINTS |= {"month": "last", "count": "yes", "share-idle": "yes", "share-namespace": "kube-system"}
_HINTS |= {"pod-label": "KEY=VALUE", "namespace-label": "KEY=VALUE", "severity": "high"}


def index(scope: Scope) -> Page:
    chosen: dict[str, Parameter] = {"cluster": scope.globs, "tag": scope.tags}
    folder = scope.reader.folder
    cards = [
        (r.name, r.question, scope.links.bare(f"reports/{r.name}", chosen | {"kiosk": scope.text("kiosk")}))
        for r in reports(folder).values()
    ]
    about = 'Each gives the rows of "nodeledger report", as a table, as CSV or as JSON.'
    panel = Panel("reports", "Questions", None, lambda _: part("cards", cards=cards), about=about)
    page = Page("Reports", [panel], filters=("cluster", "tag"))
    return replace(page, warnings=folder.problems) if folder.problems else page


def answer(reader: PageReader, links: Links, name: str, *, with_rows: bool = True) -> Answer:
    options = {key: [*map(str.strip, links.query.getlist(key))] for key in links.query if key not in OF_ANY_PAGE}
    with choosing_clusters():
        return (run_report if with_rows else prepare_report)(reader, _named(reader, name).name, options)


def page(scope: Scope, name: str) -> Page:
    report, links = _named(scope.reader, name), scope.links
    panel = Panel(report.name, report.question, None, lambda _: part("empty", message=""), form=_form(scope, report))
    shown = Page(report.name, [panel], "Reports", [("Reports", links.to("reports"))], filters=(), warnings=[])
    try:
        found = answer(scope.reader, links, name, with_rows=False)
    except (UsageError, HTTPException) as error:  # The form stays, so that the option can be given or mended.
        status, said = (error.status_code, error.detail) if isinstance(error, HTTPException) else (400, str(error))
        message = part("empty", message=said)
        is_unasked = report.example and {*links.query} <= {"cluster", "tag", "kiosk"}
        return replace(shown, panels=[replace(panel, view=lambda _: message)], status=200 if is_unasked else status)
    columns = [column[0] for column in scope.reader.query(f"describe {found.query.sql}").fetchall()]
    panel = replace(
        panel,
        source=Query(found.query.sql),
        view=Table({column: column for column in columns}, counts.linked(scope, found, columns)),
        empty="There are no rows." if found.is_told else "There are no rows, but not everything was observed.",
        about=" ".join(found.notes),
        downloads=[anchor(form.upper(), links.here(f".{form}", panel=None)) for form in ("csv", "json")],
    )
    return replace(shown, panels=[panel], warnings=found.warnings)


def _named(reader: PageReader, name: str) -> Report:
    try:
        return report_named(name, reader.folder)
    except UsageError as error:
        raise HTTPException(404, str(error)) from None


def _form(scope: Scope, report: Report) -> Markup:
    hints = _HINTS | {"by": report.by.replace(" ", ",") or ",".join(report.columns[:3:2])}
    hints |= {"from": report.range if report.range != "0s" else ""}
    hints |= report.example
    fields = [
        {"name": flag, "label": flag, "hint": hints.get(flag, "")}
        for flag, *_ in OPTIONS.values()
        if flag in ("cluster", "tag", *["by"] * bool(report.columns)) or f"--{flag}" in report.flags
    ]
    own = {field["name"] for field in fields}  # An option that it does not take would stay in the way.
    links = replace(
        scope.links, query=QueryParams([pair for pair in scope.links.query.multi_items() if pair[0] in own])
    )
    return part("controls", links=links, fields=fields, button="Run")
