"""The text of the config that `init` writes."""

import os
import re
import textwrap
from collections.abc import Sequence

from nodeledger.config import NO_CONFIG
from nodeledger.extract.api.probe import Finding
from nodeledger.formatting import as_json, printable

_HEADER = f"""\
# nodeledger's config. "nodeledger snapshot" reads every cluster below that is not switched off.
# A cluster's history is kept under the name in its heading. To change one that has history, use "nodeledger rename".

# contexts = ["*"]  # also read contexts that are added to the kubeconfig later
# exclude = ["kind-*"]  # but not these
# kinds = {as_json(NO_CONFIG.kinds)}
# timeout = {NO_CONFIG.timeout:g}  # seconds for each cluster, login included
# schedule = "{NO_CONFIG.schedule}"  # Dagster's
# duckdb = "{NO_CONFIG.duckdb}"  # or "views", or "none"
"""


def config_text(findings: Sequence[Finding], *, name_kubeconfig: bool) -> str:
    sections = [_HEADER]
    for finding in findings:
        key = finding.name if re.fullmatch(r"[A-Za-z0-9_-]+", finding.name) else as_json(finding.name)
        lines = [f"[clusters.{key}]", f"context = {as_json(finding.target.context)}"]
        if name_kubeconfig:
            lines.append(f"kubeconfig = {as_json(os.pathsep.join(finding.target.files))}")
        if finding.off:
            lines += ["enabled = false", *_comment(f"Switched off: {finding.off}")]
        if finding.missing:
            lines += _comment("Missing permissions. Ask for a ClusterRole, bound to this context's user, that allows:")
            lines += [f"#   {right}: {purpose}" for right, purpose in finding.missing.items()]
        if finding.optional:
            lines += _comment("More is collected if a ClusterRole, bound to this context's user, allows:")
            lines += [f"#   {right}: {purpose}" for right, purpose in finding.optional.items()]
        sections.append("\n".join([*lines, '# tags = { env = "prod" }', ""]))
    return "\n".join(sections)


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(printable(text), 118, break_on_hyphens=False)]
