"""`rederive`: correct the derived columns in place, so that it does not look like a change in the fleet."""

from nodeledger.config import NO_CONFIG, ConfigSource, read_config
from nodeledger.flatten.rules import built_in_rules
from nodeledger.kinds import PRIMARY
from nodeledger.load.commit import Change
from nodeledger.load.rewrite import STORED_INPUTS, rewrite_rows, stored_deriver
from nodeledger.maintain.run import Outcome, maintain
from nodeledger.warehouse.location import Location
from nodeledger.warehouse.transaction import Transaction


def rederive(warehouse: Location = None, config: ConfigSource = None, *, dry_run: bool = False) -> Outcome:
    """Adopt the config's rules and this release's, and correct the derived columns of every version.

    With no config, the user's own rules stay as the warehouse has them.
    """
    config = read_config(config)

    def work(tx: Transaction, change: Change, outcome: Outcome) -> None:
        manifest, table = tx.manifest, PRIMARY.root
        rules_before = manifest.rules
        own = manifest.rules[: manifest.user_rules] if config is NO_CONFIG else config.rules
        manifest.rules, manifest.user_rules = [*own, *built_in_rules()], len(own)

        def correct() -> int:
            derive = stored_deriver(tx, rules_before)
            return rewrite_rows(tx, table, [*STORED_INPUTS, *table.derived], lambda row: derive(row, {}))

        outcome.affected[table.name], *_ = tx.including_undoable(table.name, correct)

    return maintain(warehouse, config, work, dry_run=dry_run)
