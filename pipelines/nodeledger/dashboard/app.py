"""The script that Streamlit runs for every drawing of a page. Its argument is the warehouse."""

import sys
import time
from collections.abc import Callable

import duckdb
import streamlit as st

from nodeledger.dashboard import capacity, collection, fleet, markup, timeline, upgrades
from nodeledger.dashboard.scope import Scope, read_filters
from nodeledger.dashboard.source import FRESH_SECONDS, PageReader, fetch, panel_sql, version
from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.warehouse.location import NoWarehouse, Warehouse

_PAGES = {
    "Fleet": fleet.show,
    "Timeline": timeline.show,
    "Upgrades": upgrades.show,
    "Capacity": capacity.show,
    "Collection": collection.show,
}
_FIRST_STEPS = """\
# Your clusters. This page fills by itself.
nodeledger snapshot --all-contexts

# Or a simulated month.
nodeledger demo
nodeledger dashboard --warehouse demo-warehouse"""


def main(warehouse: Warehouse) -> None:
    st.set_page_config("nodeledger", layout="wide")
    st.html(markup.STYLE)
    _follow_loads(warehouse, _version(warehouse), time.monotonic())
    scope: Scope

    def page(title: str, show: Callable[[Scope], None]) -> st.Page:
        return st.Page(lambda: show(scope), title=title, url_path=title.lower())

    chosen = st.navigation([page(*entry) for entry in _PAGES.items()], position="top")
    try:
        with PageReader(warehouse) as reader:
            if not (known := fetch(reader, panel_sql("scope"))):
                raise NoWarehouse(f"{warehouse}: the warehouse holds no snapshot.")
            scope = read_filters(reader, known)
            chosen.run()
    except NoWarehouse as error:
        st.header("No snapshots yet", anchor=False)
        st.text(str(error))
        st.code(_FIRST_STEPS, language="bash", width=640)
    except UsageError as error:
        st.text(str(error))
    except (NodeledgerError, OSError, duckdb.Error) as error:
        st.error('The warehouse cannot be read. "nodeledger verify" looks for damage.')
        st.text(str(error))


@st.fragment(run_every=3)
def _follow_loads(warehouse: Warehouse, drawn: str, drawn_at: float) -> None:
    """Draw the page again after a load, and now and then without one, so that a dead collector shows."""
    if _version(warehouse) != drawn or time.monotonic() > drawn_at + 2 * FRESH_SECONDS:
        st.rerun()


def _version(warehouse: Warehouse) -> str:
    try:
        return version(warehouse.manifest())
    except (NodeledgerError, OSError) as error:
        return str(error)


if __name__ == "__main__":
    main(Warehouse(sys.argv[1]))
