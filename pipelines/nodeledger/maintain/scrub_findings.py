"""Taking scrubbed values out of the findings."""

from nodeledger.warehouse.transaction import Transaction

_CLEARED = """
    select * replace (case when subject = node_name then subject end as subject, null::varchar as detail) from file
"""


def scrub_findings(tx: Transaction) -> None:
    """A check's SQL can put a label in its text in any form, so all the text goes. A run renews the open ones'."""
    tx.rewrite(tx.connection, "findings", [file for file in tx.manifest.current("findings") if file.rows], _CLEARED)
