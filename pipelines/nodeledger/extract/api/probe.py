"""Trying each context of a kubeconfig, to learn its name and what its login may do."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from nodeledger.config import NO_CONFIG
from nodeledger.extract.api.client import Client, Query
from nodeledger.extract.api.deadline import Deadline
from nodeledger.extract.api.discovery import Discovery
from nodeledger.extract.api.failure import Failure
from nodeledger.extract.api.fleet import Progress, side_by_side
from nodeledger.extract.api.listing import IDENTITY_PATH, Facts, first_page, read_facts
from nodeledger.extract.api.targets import Target
from nodeledger.kinds import PRIMARY

_ARN = re.compile(r"arn:[\w-]+:eks:(?P<region>[\w-]+):(?P<account>\d+):cluster/(?P<name>.+)")


@dataclass
class Finding:
    target: Target
    name: str
    facts: Facts = field(default_factory=Facts)
    off: str = ""
    """Why the cluster is switched off, if it is."""
    missing: dict[str, str] = field(default_factory=dict)
    """Each right that the login lacks, with what it is for."""
    optional: dict[str, str] = field(default_factory=dict)
    """The same, for the kinds whose denial is expected."""

    @property
    def verdict(self) -> str:
        return f"off: {self.off}" if self.off else f"ok, but lacks {'; '.join(self.missing)}" if self.missing else "ok"


def probe(targets: Sequence[Target], timeout: float, progress: Progress | None = None) -> list[Finding]:
    findings = side_by_side(targets, _try, NO_CONFIG, timeout, progress)
    for finding, name in zip(findings, short_names([target.context for target in targets]), strict=True):
        finding.name = name
    first: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda finding: (len(finding.missing), len(finding.optional))):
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


def _try(target: Target, client: Client, deadline: Deadline) -> Finding:
    finding = Finding(target, target.name)

    def is_forbidden(path: str, query: Query) -> bool:
        try:
            client.get(path, query, deadline.within(3), bytes)
        except Failure as failure:
            return failure.error_class == "forbidden"
        return False

    version, discovery = None, Discovery(client, deadline)
    for kind in NO_CONFIG.collected:
        try:
            page = first_page(client, kind, 1, deadline, discovery=discovery)
            version = version or page.position.resource_version
        except Failure as failure:
            if failure.error_class == "forbidden":
                rights = finding.optional if kind.is_denial_expected else finding.missing
                rights[f"list and watch on {kind.resource}"] = f"for the history of each {kind.name}"
                finding.off = finding.off or ("listing nodes is forbidden." if kind.is_primary else "")
            elif kind.is_primary:
                finding.off = str(failure)
                return finding
    finding.facts = read_facts(client, deadline)
    if not finding.facts.cluster_uid and is_forbidden(IDENTITY_PATH, {}):
        finding.missing["get on the namespace kube-system"] = "to notice a rebuilt cluster, or two under one name"
    watching: Query = {"watch": "true", "timeoutSeconds": 1, "resourceVersion": version or ""}
    if not finding.off and is_forbidden(PRIMARY.list_paths()[0], watching):
        finding.missing["watch on nodes"] = 'for "nodeledger watch" only'
    return finding
