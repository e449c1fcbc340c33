"""Trying each context of a kubeconfig, and writing the config that follows."""

import os
import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from nodeledger.cells import as_json, printable
from nodeledger.config import NO_CONFIG
from nodeledger.extract.client import Client, Query
from nodeledger.extract.deadline import Deadline
from nodeledger.extract.failure import Failure
from nodeledger.extract.fleet import Progress, side_by_side
from nodeledger.extract.listing import IDENTITY_PATH, Facts, first_page, read_facts
from nodeledger.extract.targets import Target
from nodeledger.tables import KINDS

_ARN = re.compile(r"arn:[\w-]+:eks:(?P<region>[\w-]+):(?P<account>\d+):cluster/(?P<name>.+)")
_HEADER = f"""\
# nodeledger's config. "nodeledger snapshot" reads every cluster below that is not switched off.
# A cluster's history is kept under the name in its heading. To change one that has history, use "nodeledger rename".

# contexts = ["*"]  # also read contexts that are added to the kubeconfig later
# exclude = ["kind-*"]  # but not these
# kinds = {as_json(list(KINDS))}
# timeout = {NO_CONFIG.timeout:g}  # seconds for each cluster, login included
# schedule = "{NO_CONFIG.schedule}"  # Dagster's
# duckdb = "{NO_CONFIG.duckdb}"  # or "views", or "none"
"""


@dataclass
class Finding:
    target: Target
    name: str
    facts: Facts = field(default_factory=Facts)
    off: str = ""
    """Why the cluster is switched off, if it is."""
    missing: dict[str, str] = field(default_factory=dict)
    """Each right that the login lacks, with what it is for."""

    @property
    def verdict(self) -> str:
        return f"off: {self.off}" if self.off else f"ok, but lacks {'; '.join(self.missing)}" if self.missing else "ok"


def survey(targets: Sequence[Target], timeout: float, progress: Progress | None = None) -> list[Finding]:
    findings = side_by_side(targets, _try, NO_CONFIG, timeout, progress)
    for finding, name in zip(findings, short_names([target.context for target in targets]), strict=True):
        finding.name = name
    first: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda finding: len(finding.missing)):
        uid = finding.facts.cluster_uid
        if uid and not finding.off and (same := first.setdefault(uid, finding)) is not finding:
            finding.off = f'it is the same cluster as "{same.name}", and its nodes would count twice.'
    return findings


def short_names(contexts: Sequence[str]) -> list[str]:
    """An EKS ARN becomes its cluster's name, with the region or account if that alone is not unique."""
    names = {context: context for context in contexts}
    for form in ("{name}", "{name}-{region}", "{name}-{account}", "{name}-{region}-{account}"):
        wanted = {name: form.format_map(arn.groupdict()) for name in names.values() if (arn := _ARN.fullmatch(name))}
        uses = Counter([*names.values(), *wanted.values()])
        names |= {context: name for context, name in wanted.items() if uses[name] == 1}
    return list(names.values())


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
        sections.append("\n".join([*lines, '# tags = { env = "prod" }', ""]))
    return "\n".join(sections)


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(printable(text), 118, break_on_hyphens=False)]


def _try(target: Target, client: Client, deadline: Deadline) -> Finding:
    finding = Finding(target, target.name)

    def is_forbidden(path: str, query: Query) -> bool:
        try:
            client.get(path, query, deadline.within(3), bytes)
        except Failure as failure:
            return failure.error_class == "forbidden"
        return False

    version = None
    for kind in KINDS.values():
        try:
            page = first_page(client, kind, 1, deadline)
            version = version or page.position.resource_version
        except Failure as failure:
            if failure.error_class == "forbidden":
                resource = f"{kind.plural}.{kind.group}".rstrip(".")
                finding.missing[f"list and watch on {resource}"] = f"for the history of each {kind.name}"
                finding.off = finding.off or ("listing nodes is forbidden." if kind.name == "Node" else "")
            elif kind.name == "Node":
                finding.off = str(failure)
                return finding
    finding.facts = read_facts(client, deadline)
    if not finding.facts.cluster_uid and is_forbidden(IDENTITY_PATH, {}):
        finding.missing["get on the namespace kube-system"] = "to notice a rebuilt cluster, or two under one name"
    watching: Query = {"watch": "true", "timeoutSeconds": 1, "resourceVersion": version or ""}
    if not finding.off and is_forbidden(KINDS["Node"].list_paths()[0], watching):
        finding.missing["watch on nodes"] = 'for "nodeledger watch" only'
    return finding
