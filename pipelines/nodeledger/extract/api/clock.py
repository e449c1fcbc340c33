"""The time by a cluster's own clock, which stands in for this machine's when the two are far apart."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from nodeledger import times
from nodeledger.extract.api.outcomes import some

TOLERANCE = timedelta(minutes=2)
_JITTER = timedelta(seconds=2)


class ServerClock:
    """Follows the Date headers of one server. Between them it runs on, even if this machine's clock is set."""

    def __init__(self) -> None:
        self._origin: datetime | None = None
        """The server's time when the monotonic clock read zero."""

    def read(self, header: str) -> None:
        if told := http_date(header):
            # The header has whole seconds. The time must not step back and forth with their fractions.
            origin = told.replace(microsecond=times.now().microsecond) - timedelta(seconds=time.monotonic())
            if self._origin is None or abs(origin - self._origin) > _JITTER:
                self._origin = origin

    def correction(self) -> timedelta:
        """What to add to this machine's time. It is zero within the tolerance, and until the server has answered."""
        if self._origin is None:
            return timedelta()
        apart = self._origin + timedelta(seconds=time.monotonic()) - times.now()
        return apart if abs(apart) > TOLERANCE else timedelta()

    def now(self) -> datetime:
        return times.now() + self.correction()


def http_date(header: str) -> datetime | None:
    """None for anything but a date since Kubernetes began: a proxy that has no clock says 1970."""
    try:
        told = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return None
    return told.replace(tzinfo=told.tzinfo or UTC).astimezone(UTC) if 2014 <= told.year < 9999 else None


def clock_warnings(corrections: Mapping[str, timedelta]) -> list[str]:
    """One for all the clusters that this machine is ahead of, and one for those that it is behind."""
    found = []
    for side, sign in (("ahead of", -1), ("behind", 1)):
        if apart := {cluster: abs(by) for cluster, by in corrections.items() if by * sign > timedelta()}:
            age = times.format_age(timedelta(minutes=round(max(apart.values()) / timedelta(minutes=1))))
            found.append(
                f"{some(apart)}: this machine's clock is {age} {side} the server's, so snapshots take the server's "
                "time. Set the wrong clock right."
            )
    return found
