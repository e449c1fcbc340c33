"""`check`: run the checks, record what started and ended, and tell people."""

import errno
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from nodeledger.analytics.connection import Reader
from nodeledger.analytics.request import read_options
from nodeledger.checks.declared import Check, checks_in_force
from nodeledger.checks.destinations import destinations
from nodeledger.checks.evaluate import Scope, evaluate
from nodeledger.checks.history import Finding, Overtaken, compare, record
from nodeledger.checks.notify import deliver
from nodeledger.config import NO_CONFIG, ConfigSource, read_config
from nodeledger.errors import NodeledgerError
from nodeledger.times import now
from nodeledger.warehouse import check_runs
from nodeledger.warehouse.location import Location, NoWarehouse, Warehouse

ALL_WELL, ERROR, CANNOT_TELL, FINDINGS = 0, 1, 3, 4
_WORST_FIRST = (ERROR, FINDINGS, CANNOT_TELL, ALL_WELL)
_TRIES = 10


@dataclass
class Verdict:
    """What one check says."""

    check: Check
    findings: list[Finding] = field(default_factory=list)
    """Those that are open, in the clusters that were chosen."""
    untold: dict[str, str] = field(default_factory=dict)
    """The clusters that it cannot tell, each with the reason."""
    not_applicable: dict[str, str] = field(default_factory=dict)
    """The clusters that lack what it reads. If the check was asked for by name, they are in `untold` instead."""
    error: str | None = None

    @property
    def status(self) -> int:
        if self.error:
            return ERROR
        if self.findings and self.check.means == "fault":
            return FINDINGS
        return CANNOT_TELL if self.untold or self.findings else ALL_WELL


@dataclass
class CheckResult:
    checked_at: datetime
    verdicts: list[Verdict]
    clusters: list[str] = field(default_factory=list)
    ended: list[Finding] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)
    """The notify URLs that took a message, each by its place and service."""
    errors: list[str] = field(default_factory=list)
    """What could not be recorded or sent. A check's own error is in its verdict."""
    warnings: list[str] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return [finding for verdict in self.verdicts for finding in verdict.findings]

    @property
    def started(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.started_at == self.checked_at]

    @property
    def status(self) -> int:
        """The command's exit status."""
        found = {verdict.status for verdict in self.verdicts} | ({ERROR} if self.errors else set())
        found.add(ALL_WELL if self.clusters and self.verdicts else CANNOT_TELL)
        return min(found, key=_WORST_FIRST.index)


def check(
    warehouse: Location = None,
    names: str | Sequence[str] = (),
    *,
    cluster: str | Sequence[str] = (),
    tag: str | Sequence[str] | Mapping[str, str] = (),
    config: ConfigSource = None,
    dry_run: bool = False,
) -> CheckResult:
    """Run the named checks, or all. A dry run records nothing and sends nothing."""
    store, settings, names = Warehouse(warehouse), read_config(config), [names] if isinstance(names, str) else names
    checks, request = checks_in_force(settings, names), read_options({"cluster": cluster, "tag": tag})
    # With no config file, the checks that others have added are unknown, and not removed.
    is_whole = not (names or request.clusters or request.tags) and settings is not NO_CONFIG
    try:
        store.manifest()
    except NoWarehouse as error:
        if not store.storage.exists():
            raise
        return CheckResult(now(), [Verdict(each) for each in checks], warnings=[str(error)])

    targets, unusable = destinations(settings)
    for _ in range(_TRIES):
        with Reader(store, settings) as reader:
            is_whole &= not reader.folder.error
            scope = Scope(reader, settings, request.clusters, request.tags)
            result, changed = _look(scope, checks, are_named=bool(names), is_whole=is_whole)
            result.errors += [*unusable, *filter(None, [reader.folder.error])]
            result.warnings += reader.folder.refused
            if dry_run:
                return result
            try:
                result.warnings += record(reader, settings, changed)
                if targets:
                    delivery = deliver(store, settings, targets, result.checked_at)
                    result.sent = delivery.sent
                    result.errors += delivery.errors
                    result.warnings += delivery.warnings
                _note_run(store, result, is_whole=is_whole, has_urls=bool(targets or unusable))
            except Overtaken:
                continue
            except (NodeledgerError, OSError) as error:
                _report_unrecorded(result, store, error, has_urls=bool(targets))
            return result
    raise NodeledgerError(f"{store}: other runs kept recording their findings first. Run this again.")


def _look(scope: Scope, checks: list[Check], *, are_named: bool, is_whole: bool) -> tuple[CheckResult, list[Finding]]:
    """The result, and the rows of `findings` to store."""
    evaluations = [evaluate(each, scope) for each in checks]
    compared = compare(scope, evaluations)
    result = CheckResult(compared.at, [], scope.selection.names)
    for each in evaluations:
        findings = [finding for finding in compared.open if finding.check_name == each.check.name]
        untold, passed_over = (
            (each.untold | each.not_applicable, {}) if are_named else (each.untold, each.not_applicable)
        )
        result.verdicts.append(Verdict(each.check, findings, untold, passed_over, each.error))
    if is_whole:
        compared.changed += [finding.ended(compared.at, "check_removed") for finding in compared.orphans]
    elif compared.orphans and not are_named:
        others = ", ".join(sorted({finding.check_name for finding in compared.orphans}))
        result.warnings.append(f"These checks did not run, and their findings stay open: {others}.")
    result.ended = [finding for finding in compared.changed if finding.ended_at]
    if not result.clusters:
        result.warnings += scope.selection.caveats()
    if not checks:
        result.warnings.append("Every check is turned off.")
    return result, compared.changed


def _note_run(store: Warehouse, result: CheckResult, *, is_whole: bool, has_urls: bool) -> None:
    runs = check_runs.read(store.storage)
    if is_whole:
        runs = check_runs.CheckRuns()
    for verdict in result.verdicts:
        runs.ran_at[verdict.check.name] = result.checked_at
        for cluster in result.clusters:
            runs.ran_on.setdefault(cluster, {})[verdict.check.name] = result.checked_at
        (runs.failing.add if verdict.error else runs.failing.discard)(verdict.check.name)
    if has_urls:
        runs.is_notify_failing = bool(result.errors)
    check_runs.write(store.storage, runs)


def _report_unrecorded(result: CheckResult, store: Warehouse, error: Exception, *, has_urls: bool) -> None:
    """Whoever may only read still gets the answer. It is an error if people were to be told."""
    if isinstance(error, PermissionError) or getattr(error, "errno", None) == errno.EROFS:
        unsent = ", and no message can be sent" if has_urls else ""
        said = f"{store} cannot be written, so this run is not recorded{unsent}. To only look, use --dry-run."
        (result.errors if has_urls else result.warnings).append(said)
    else:
        result.errors.append(f"This run could not be recorded in full, so the next one takes it up: {error}")
