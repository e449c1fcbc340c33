"""FOCUS exports: what each billing period holds, and the charges for instances."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128

from nodeledger.extract.costs.sheets import Sheet, plain
from nodeledger.extract.costs.values import Amounts, Times, currency_in

_TIMES = ["BillingPeriodStart", "ChargePeriodStart", "ChargePeriodEnd"]
_REQUIRED = ("BillingAccountId", *_TIMES, "BillingCurrency", "EffectiveCost", "ResourceId")
_OPTIONAL = ("ChargeCategory", "ResourceType", "x_SkuDetails", "SkuId", "ChargeClass", "BilledCost")
_COLUMNS = dict.fromkeys((*_REQUIRED, *_OPTIONAL, "CommitmentDiscountId", "PricingCategory"), ())
_NOT_FOCUS = "Export the bill in the FOCUS format, with resource ids."
_CATEGORIES = ("", "usage", "purchase", "tax", "credit", "adjustment")
_CLASSES = ("", "correction", "regular", "standard")
"""FOCUS leaves the class of an ordinary row empty. The last two say the same."""
_LONGEST_CHARGE = timedelta(days=366)
_EXPONENT = re.compile(r"(?<=\d)e[-+]?\d+", re.IGNORECASE)
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)

_INSTANCE = re.compile(
    r"(?:.*:instance/)?(i-[0-9a-z]+)"
    r"|(ocid\d+\.instance\..+)"
    r"|(/subscriptions/.+/providers/microsoft\.compute/(?:virtualmachinescalesets/[^/]+/)?virtualmachines/[^/]+)"
)
_SCALE_SET = re.compile(r"/subscriptions/.+/providers/microsoft\.compute/virtualmachinescalesets/([^/]+)")
_GCE = re.compile(r"(?:.*compute.*/)?projects/([^/]+)/zones/([^/]+)/instances/([^/]+)")
_MACHINE_TYPES = ("instance", "virtualmachine", "computeinstance", "server", "droplet")


class Period(NamedTuple):
    billing_account: str
    billing_period: datetime
    currency: str


class Charge(NamedTuple):
    period: Period
    instance_key: str
    starts_at: datetime
    ends_at: datetime
    sku: str
    is_correction: bool
    cost: Decimal | None
    """None if it is unknown."""


@dataclass
class Totals:
    """Of every row of a period, kept or not."""

    rows: int = 0
    cost: Decimal = Decimal(0)


class Export:
    """One file. Its totals, times and digest are whole once `charges` has been read to its end."""

    def __init__(self, path: Path) -> None:
        self._sheet = Sheet(path, _COLUMNS, _REQUIRED, _NOT_FOCUS, is_export=True)
        self._amounts, self._times = Amounts(self._sheet, "EffectiveCost"), Times(self._sheet, _TIMES)
        self._periods: dict[tuple[str, str, str], Period] = {}
        self._spans: dict[tuple[str, str], tuple[datetime, datetime]] = {}
        self.totals: dict[Period, Totals] = {}
        self.digest = xxh3_128()

    @property
    def times(self) -> set[datetime]:
        """When the charges start and end."""
        return {time for span in self._spans.values() for time in span}

    def charges(self) -> Iterator[Charge]:
        """The rows of usage that name an instance. Raises BadSheet."""
        for line, cells in self._sheet.rows():
            account, month, start, end, currency, amount, resource, category, resource_type, details, *rest = cells
            if not (month or start or resource):  # A remark, or a total that someone added.
                continue
            self.digest.update("\x1f".join([*cells, ""]).encode())
            if (spelled := (account, month, currency)) not in self._periods:
                self._periods[spelled] = self._period(line, *spelled)
                self.totals.setdefault(self._periods[spelled], Totals())
            period = self._periods[spelled]
            key = instance_key(resource, resource_type, details)
            if key and category.lower() not in _CATEGORIES:
                raise self._sheet.refusal(line, "ChargeCategory", category, f"is not one of FOCUS's. {_NOT_FOCUS}")
            is_kept = key and category.lower() in ("", "usage")
            cost = self._amounts.read(line, amount)[0] if amount or is_kept else Decimal(0)
            totals = self.totals[period]
            totals.rows, totals.cost = totals.rows + 1, totals.cost + cost
            if key and is_kept:
                if (start, end) not in self._spans:
                    self._spans[start, end] = self._span(line, start, end)
                sku, charge_class, billed, commitment, pricing = rest
                if charge_class.lower() not in _CLASSES:
                    raise self._sheet.refusal(line, "ChargeClass", charge_class, f"is not Correction. {_NOT_FOCUS}")
                is_known = cost or commitment or pricing.lower() == "committed" or _is_zero(billed)
                is_correction = charge_class.lower() == "correction"
                yield Charge(period, key, *self._spans[start, end], sku, is_correction, cost if is_known else None)

    def _period(self, line: int, account: str, month: str, currency: str) -> Period:
        if not account or "\ufffd" in account or _ROUNDED.fullmatch(account):
            problem = "was rounded by a spreadsheet." if account else "is empty."
            raise self._sheet.refusal(line, "BillingAccountId", account, f"{problem} Import the export as it came.")
        if not (code := currency_in(currency)):
            raise self._sheet.refusal(line, "BillingCurrency", currency, "is not a code such as USD or EUR.")
        return Period(account, self._times.read(line, "BillingPeriodStart", month), code)

    def _span(self, line: int, start: str, end: str) -> tuple[datetime, datetime]:
        starts, ends = self._times.read(line, _TIMES[1], start), self._times.read(line, _TIMES[2], end)
        if not timedelta() < ends - starts <= _LONGEST_CHARGE:
            problem = f'is not within a year after its start, "{start}". Import the export as it came, with its times.'
            raise self._sheet.refusal(line, _TIMES[2], end, problem)
        return starts, ends


def _is_zero(amount: str) -> bool:
    """This needs no decimal mark, so an amount that is not otherwise read cannot get a file refused."""
    return not re.search("[1-9]", _EXPONENT.sub("", amount))


def instance_key(resource: str, resource_type: str = "", details: str = "") -> str | None:
    """How `node_bill_keys` names the machine that a ResourceId stands for. None if it is no machine."""
    key = _machine(resource, resource_type)
    if key and details and (scale_set := _SCALE_SET.fullmatch(key)):
        try:
            name = json.loads(details).get("VMName")
        except (ValueError, AttributeError, RecursionError):
            return key
        if isinstance(name, str) and (number := re.fullmatch(rf"_?{re.escape(scale_set[1])}_(\d+)", name.lower())):
            return f"{key}/virtualmachines/{number[1]}"
    return key


@lru_cache(maxsize=1 << 16)
def _machine(resource: str, resource_type: str) -> str | None:
    name = resource.lower()
    if len(name) > 1000:
        return None
    if match := _INSTANCE.fullmatch(name):
        return next(filter(None, match.groups()))
    if match := _GCE.fullmatch(name):
        return f"gce:{match[3]}" if match[3].isdecimal() else "gce://{}/{}/{}".format(*match.groups())
    if _SCALE_SET.fullmatch(name):
        return name
    # On AWS, a database's ResourceType is "instance" too.
    is_machine = plain(resource_type) in _MACHINE_TYPES and not name.startswith(("arn:", "/"))
    return re.split("[/:]", name)[-1] or None if is_machine else None
