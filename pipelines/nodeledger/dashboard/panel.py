"""Pages and their panels. A panel is a title and a query, drawn as a table or a chart, with its own address and CSV."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from typing import Any

import duckdb
from markupsafe import Markup
from starlette.exceptions import HTTPException

from nodeledger.dashboard.links import FILTERS
from nodeledger.dashboard.queries import Query, not_collected
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row, why_pruned
from nodeledger.dashboard.tables import Table
from nodeledger.errors import UsageError, choices

PAGE_ROWS = 100
_AT_ONCE = max(2, os.cpu_count() or 2)
"""More would only hold up the first panels, which have the answer."""


@dataclass(frozen=True)
class Panel:
    name: str
    title: str
    source: Query | list[Row] | None
    """A query, or rows that come from elsewhere. With None, `view` draws something that is not rows."""
    view: Table | Callable[[list[Row]], Markup]
    empty: str = "There is nothing to show."
    """What it says when there are no rows."""
    about: str = ""
    """The caption. By default it is the first comment of the SQL file, or the report's note."""
    width: int = 12
    """In twelfths of the page."""
    form: Markup | None = None
    """Controls of its own."""
    shortcuts: Sequence[Query] = ()
    """Cheaper queries to show in its place: for a table, the first that fills it. The CSV never uses them."""
    downloads: Sequence[Markup] = ()
    """Links that take the place of the one to its CSV."""

    @property
    def is_picture(self) -> bool:
        """Its rows are not drawn as a table, so it offers one."""
        return bool(self.source) and not isinstance(self.view, Table)


@dataclass(frozen=True)
class Page:
    title: str
    panels: Sequence[Panel]
    section: str = ""
    """The tab that it is under, if that is not its title."""
    trail: Sequence[tuple[str, str]] = ()
    """The label and address of each page above it."""
    lead: Markup | str = ""
    """What stands under the title."""
    filters: Sequence[str] = FILTERS
    warnings: Sequence[str] | None = None
    """By default, what is wrong with the clusters' record."""
    status: int = 200
    form: Markup | None = None
    """Controls for all of its panels."""

    def panel(self, name: str) -> Panel:
        panels = {panel.name: panel for panel in self.panels}
        if name not in panels:
            raise HTTPException(404, f'This page has no panel "{name}". {choices(name, panels)}')
        return panels[name]


@dataclass
class Drawn:
    panel: Panel
    body: Markup | None = None
    problem: str = ""
    has_more: bool = False
    page: int | None = None
    """The number of the page of rows, if the table is paged."""
    warnings: list[str] = field(default_factory=list)
    is_pending: bool = False
    """It was too slow to wait for, so the browser asks for it apart."""

    @property
    def query(self) -> Query | None:
        return self.panel.source if isinstance(self.panel.source, Query) else None


def draw_page(scope: Scope, page: Page, seconds: float | None = None) -> list[Drawn]:
    """Every panel, side by side, or the one that `?panel=` names. A table that stands alone is paged.

    A panel that is not drawn within `seconds` is left pending, and goes on being worked out for `?part=`.
    """
    if name := scope.text("part"):
        return [_draw(scope, page.panel(name), None)]
    panels = [replace(page.panel(name), width=12)] if (name := scope.text("panel")) else page.panels
    if scope.choice("as", ["table"]):
        panels = [replace(panel, view=Table({}), shortcuts=()) if panel.is_picture else panel for panel in panels]
    text = scope.text("page") or "1"
    if not (text.isdecimal() and len(text) < 10 and int(text)):
        raise UsageError(f'page is a number from 1, not "{text}".')
    number = int(text) if len(panels) == 1 else None
    threads = ThreadPoolExecutor(_AT_ONCE, "panel")
    drawings = [threads.submit(_draw, scope, panel, number) for panel in panels]
    threads.shutdown(wait=False)
    done, _ = wait(drawings, None if number else seconds)
    return [
        drawing.result() if drawing in done else Drawn(panel, is_pending=True)
        for panel, drawing in zip(panels, drawings, strict=True)
    ]


def all_rows(scope: Scope, panel: Panel) -> tuple[list[str], Sequence[Sequence[Any]]]:
    if panel.source is None:
        raise HTTPException(404, f"The panel {panel.name} has no rows.")
    if not isinstance(panel.source, Query):
        return [*panel.source[0]] if panel.source else [], [list(row.values()) for row in panel.source]
    result = scope.reader.query(panel.source.sql)
    return [column[0] for column in result.description], result.fetchall()


def _draw(scope: Scope, panel: Panel, page: int | None) -> Drawn:
    drawn = Drawn(panel)
    try:
        if isinstance(panel.view, Table):
            size = PAGE_ROWS if page else panel.view.rows
            rows = _some_rows(scope, panel, size * ((page or 1) - 1), size + 1)
            drawn.body = panel.view.draw(scope, rows[:size]) if rows else None
            drawn.has_more, drawn.page = len(rows) > size, page
        else:
            source = next(iter(panel.shortcuts), panel.source)
            rows = scope.reader.rows(source.sql) if isinstance(source, Query) else source or []
            drawn.body = panel.view(rows) if rows or source is None else None
        drawn.warnings = not_collected(scope, drawn.query)
    except duckdb.InvalidInputException as error:
        if not (pruned := why_pruned(error)):
            raise
        drawn.problem = pruned
    return drawn


def _some_rows(scope: Scope, panel: Panel, skipped: int, most: int) -> list[Row]:
    if not isinstance(panel.source, Query):
        return (panel.source or [])[skipped : skipped + most]
    for query in (*panel.shortcuts, panel.source):
        if len(rows := scope.reader.rows(f"from (\n{query.sql}\n) limit {most} offset {skipped}")) == most:
            break
    return rows
