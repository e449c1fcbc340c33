"""nodeledger in Dagster. To add it to a project: `dg.Definitions.merge(own, build_definitions())`."""

from importlib.util import find_spec

from nodeledger.errors import NodeledgerError

if not find_spec("dagster"):
    raise NodeledgerError("Running in Dagster needs the dagster extra. Install nodeledger[dagster].")

from nodeledger.orchestration.factory import build_definitions
from nodeledger.orchestration.resources import NodeledgerResource

__all__ = ["NodeledgerResource", "build_definitions"]
