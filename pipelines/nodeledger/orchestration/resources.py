"""What the steps are given: the warehouse with its config, and a way to hand small values to each other."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg
from pydantic import Field

from nodeledger.config import Config, read_config
from nodeledger.errors import NodeledgerError
from nodeledger.warehouse.location import Warehouse

POOL = "nodeledger_loader"
"""The pool of the steps that commit."""
HANDOFF = "nodeledger_handoff"
"""The resource key of `EventLogIOManager`."""


class NodeledgerResource(dg.ConfigurableResource[Any]):
    """A warehouse and its config. Each step reads the config afresh, so a new cluster needs no reload."""

    warehouse: str | None = Field(
        default=None, description="A folder or s3://bucket/prefix. By default NODELEDGER_WAREHOUSE, else ./warehouse."
    )
    config_path: str | None = Field(
        default=None, description="The config file. By default NODELEDGER_CONFIG, else ./nodeledger.toml if it exists."
    )

    @contextmanager
    def open(self) -> Iterator[tuple[Warehouse, Config]]:
        """Within the block, an error that is meant for users becomes the step's failure, in its own words."""
        try:
            yield Warehouse(self.warehouse), read_config(self.config_path)
        except NodeledgerError as error:
            raise dg.Failure(str(error), allow_retries=False) from None


class EventLogIOManager(dg.IOManager):
    """Keeps a step's output, as JSON, in the run's event log.

    Every worker already reaches that log, so they need no shared folder, and the value is deleted with its run.
    """

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        context.add_output_metadata({_label(context): dg.MetadataValue.json(obj)})

    def load_input(self, context: dg.InputContext) -> Any:
        source = context.upstream_output
        assert source is not None
        entries = context.instance.all_logs(source.run_id, dg.DagsterEventType.HANDLED_OUTPUT)
        for entry in reversed(entries):  # A step that was run again has stored its output twice.
            stored: Any = entry.get_dagster_event().event_specific_data
            if entry.step_key == source.step_key and _label(source) in stored.metadata:
                return stored.metadata[_label(source)].value
        raise dg.Failure(f"The output of {source.step_key} is not in the log of run {source.run_id}. Start a new run.")


def _label(output: dg.OutputContext) -> str:
    return f"{output.name}[{output.mapping_key}]" if output.mapping_key else output.name
