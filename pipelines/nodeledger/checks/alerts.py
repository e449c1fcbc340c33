"""Which alerts to open and close on a pager.

An alert is the findings of one check that started in one run. Those that were open when the URL was new count as having
started then. Its key follows from that, so nothing is stored about it, and neither a rename nor a scrub changes it.
"""

from collections.abc import Sequence
from datetime import datetime

from xxhash import xxh3_128_hexdigest

from nodeledger.checks.history import Finding
from nodeledger.checks.message import Message, compose, inert
from nodeledger.checks.pagers import Pager


def alert_messages(
    pager: Pager,
    untold: Sequence[Finding],
    still_open: Sequence[Finding],
    *,
    known_since: datetime,
    new_from: datetime,
    room: int,
) -> list[Message]:
    """Those that open an alert come first, so that a refusal to close one holds back no page."""
    is_one_alert = bool(pager.own_key) or not pager.can_close

    def key_of(finding: Finding) -> str | None:
        if is_one_alert:
            return pager.own_key
        identity = f"{finding.check_name} {max(finding.started_at, known_since).timestamp():.6f}"
        return f"nodeledger-{xxh3_128_hexdigest(identity.encode())}"

    def about(key: str | None, findings: list[Finding], kind: str) -> Message:
        message = compose(findings, new_from, len(still_open), room)
        return Message(message.title if is_one_alert else _title(findings), message.body, kind, key)

    started: dict[str | None, list[Finding]] = {}
    ended: dict[str | None, list[Finding]] = {}
    for finding in untold:
        (ended if finding.ended_at else started).setdefault(key_of(finding), []).append(finding)
    messages = [about(key, findings, "warning") for key, findings in started.items()]
    if pager.can_close:
        # Even one that is not known to be open: a send that seemed to fail, or whose run was killed, may have arrived.
        staying = set(map(key_of, still_open))
        messages += [about(key, findings, "success") for key, findings in ended.items() if key not in staying]
    return messages


def _title(findings: Sequence[Finding]) -> str:
    clusters = [inert(name) for name in {finding.cluster for finding in findings} if name]
    where = f" in {len(clusters):,} clusters" if len(clusters) > 1 else f" in {clusters[0]}" if clusters else ""
    return f"nodeledger: {inert(findings[0].check_name)}{where}"
