"""Keeping the table `prices` the same as the file that the config names."""

from pathlib import Path

from nodeledger.errors import NodeledgerError
from nodeledger.extract.costs.prices import PriceList, read_prices
from nodeledger.load.rows import table_values
from nodeledger.warehouse.transaction import Transaction


def adopt_prices(tx: Transaction, path: str | bool | None) -> list[str]:
    """Returns what to tell the user. Raises BadSheet, and changes nothing, if the file cannot be read."""
    if not (isinstance(path, str) or path is False):
        return []
    found = read_prices(Path(path)) if isinstance(path, str) else PriceList([], [])
    try:
        if set(tx.connection.execute(tx.rows("prices")).fetchall()) == set(found.prices):
            return []
    except NodeledgerError:  # The stored file is damaged, and the list makes it again.
        pass
    tx.set_current(tx.connection, "prices", table_values(tx, "prices", found.prices))
    return found.notes if path else ["The config has prices = false, so the warehouse's were dropped."]
