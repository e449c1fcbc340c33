"""FOCUS exports: the usage of instances row by row, and all else by sub-account, service and day."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from nodeledger.extract.costs.instances import with_instance_keys
from nodeledger.extract.costs.sheets import Sheet
from nodeledger.extract.costs.values import EITHER_MARK, LARGEST, Amounts, Times, currency_in

_TIMES = ["BillingPeriodStart", "ChargePeriodStart", "ChargePeriodEnd"]
_REQUIRED = ("BillingAccountId", *_TIMES, "BillingCurrency", "EffectiveCost", "ResourceId")
_OPTIONAL = (
    *("ChargeCategory", "ChargeClass", "ResourceType", "x_SkuDetails", "SkuId", "SubAccountId", "ServiceName"),
    *(
        "BilledCost",
        "ListCost",
        "ContractedCost",
        "PricingCategory",
        "CommitmentDiscountId",
        "CommitmentDiscountStatus",
    ),
)
_NOT_FOCUS = "Export the bill in the FOCUS format, with resource ids."
_CATEGORIES = ("", "usage", "purchase", "tax", "credit", "adjustment")
_CLASSES = ("", "correction", "regular", "standard")
"""FOCUS leaves the class of an ordinary row empty. The last two say the same."""
_LONGEST_CHARGE = timedelta(days=366)
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
_TIME = pl.Datetime("us", "UTC")
_PERIOD = ("billing_account", "billing_period", "currency")
_COMMON = (*_PERIOD, "sub_account", "service", "is_correction", "commitment_id", "commitment_status")


class Period(NamedTuple):
    billing_account: str
    billing_period: datetime
    currency: str


class Rows(NamedTuple):
    """A stretch of an export."""

    charges: pl.DataFrame
    """Each row of an instance's usage, with the columns of bill_charges and its `sku`."""
    totals: pl.DataFrame
    """The others, with the columns of bill_totals. `sku` is a hash of one resource and SKU, by which a copy shows."""
    counts: list[tuple[Period, int, float]]
    """Each period's rows and their cost."""
    digest: int


class Export:
    def __init__(self, path: Path) -> None:
        self.sheet = Sheet(path, dict.fromkeys((*_REQUIRED, *_OPTIONAL), ()), _REQUIRED, _NOT_FOCUS, is_export=True)
        self._times, self._amounts = Times(self.sheet, _TIMES), dict[str, Amounts]()

    def read(self, frames: Iterator[pl.DataFrame]) -> Iterator[Rows]:
        """Takes frames of the sheet. Raises BadSheet."""
        self._amounts.clear()
        for frame in frames:
            # A row with none of these is a remark, or a total that someone added.
            frame = frame.filter(
                pl.any_horizontal(pl.col("BillingPeriodStart", "ChargePeriodStart", "ResourceId") != "")
            )
            if frame.height:
                yield self._divided(self._typed(with_instance_keys(frame)))

    def _typed(self, frame: pl.DataFrame) -> pl.DataFrame:
        category, status = (pl.col(name).str.to_lowercase() for name in ("ChargeCategory", "CommitmentDiscountStatus"))
        commitment, is_usage = _or_null("CommitmentDiscountId"), category.is_in(("", "usage"))
        is_unused = is_usage & ((status == "unused") | (commitment == pl.col("ResourceId")).fill_null(False))
        usual = pl.lit(None if self.sheet.heading("CommitmentDiscountStatus") else "unknown", pl.String)
        frame = frame.with_columns(
            billing_account=_each(frame, "BillingAccountId", self._account, pl.String),
            currency=_each(frame, "BillingCurrency", self._currency, pl.String),
            billing_period=_each(frame, _TIMES[0], partial(self._time, _TIMES[0]), _TIME),
            starts_at=_each(frame, _TIMES[1], partial(self._time, _TIMES[1]), _TIME, blank=True),
            ends_at=_each(frame, _TIMES[2], partial(self._time, _TIMES[2]), _TIME, blank=True),
            cost=self._amount(frame, "EffectiveCost"),
            sub_account=_each(frame, "SubAccountId", self._sub_account, pl.String, blank=True),
            service=_or_null("ServiceName"),
            is_correction=pl.col("ChargeClass").str.to_lowercase() == "correction",
            commitment_id=pl.when(is_usage).then(commitment),
            commitment_status=pl.when(is_unused)
            .then(pl.lit("unused"))
            .otherwise(pl.coalesce(usual, pl.when(is_usage & commitment.is_not_null()).then(pl.lit("used")))),
            is_charge=pl.col("instance_key").is_not_null() & is_usage & ~is_unused,
        )
        is_odd = pl.col("instance_key").is_not_null() & ~category.is_in(_CATEGORIES)
        self._refuse(frame, is_odd, "ChargeCategory", f"is not one of FOCUS's. {_NOT_FOCUS}")
        return frame

    def _divided(self, frame: pl.DataFrame) -> Rows:
        counts = frame.group_by(_PERIOD).agg(pl.len(), pl.col("cost").sum()).rows()
        digest = frame.select(
            *_COMMON, "starts_at", "ends_at", "cost", "ResourceId", "instance_key", "SkuId"
        ).hash_rows()
        return Rows(
            self._charges(frame.filter("is_charge")),
            _totals(frame.filter(~pl.col("is_charge"))),
            [(Period(*period), count, cost) for *period, count, cost in counts],
            int(digest.sum()),
        )

    def _charges(self, frame: pl.DataFrame) -> pl.DataFrame:
        cost, length = pl.col("cost"), pl.col("ends_at") - pl.col("starts_at")
        self._refuse(frame, cost.is_null(), "EffectiveCost", "is not a number. Write it like 0.096.")
        self._refuse(frame, pl.col("starts_at").is_null(), _TIMES[1], "is not a date. Write it like 2026-03-01.")
        problem = "is not within a year after its start. Import the export as it came, with its times."
        is_sound = length.is_between(timedelta(), _LONGEST_CHARGE, closed="right").fill_null(False)
        self._refuse(frame, ~is_sound, _TIMES[2], problem)
        is_odd = ~pl.col("ChargeClass").str.to_lowercase().is_in(_CLASSES)
        self._refuse(frame, is_odd, "ChargeClass", f"is not Correction. {_NOT_FOCUS}")

        pricing = _or_null("PricingCategory").str.to_lowercase()
        is_committed = pl.col("commitment_id").is_not_null() | (pricing == "committed").fill_null(False)
        # This needs no decimal mark, so an amount that is not otherwise read cannot get a file refused.
        was_billed = pl.col("BilledCost").str.contains(r"^[^eE]*[1-9]|^[^0-9]*[1-9]")
        known_cost = pl.when((cost != 0) | is_committed | ~was_billed).then(cost)

        def undiscounted(column: str) -> pl.Expr:
            """Azure has 0 for what a reservation covers."""
            amount = self._amount(frame, column)
            return pl.when(known_cost.is_not_null() & ((amount != 0) | ((cost == 0) & ~is_committed))).then(amount)

        return frame.select(
            *_COMMON,
            *("instance_key", "starts_at", "ends_at"),
            sku="SkuId",
            cost=known_cost,
            list_cost=undiscounted("ListCost"),
            contracted_cost=undiscounted("ContractedCost"),
            pricing_category=pricing,
        )

    def _amount(self, frame: pl.DataFrame, column: str) -> pl.Expr:
        """Only the cells that are not plain numbers, or could be read in two ways, are read one by one."""
        text = pl.col(column)
        number = text.cast(pl.Float64, strict=False)
        is_plain = (number.abs() < LARGEST).fill_null(False) & ~text.str.contains(f"^[-+]?{EITHER_MARK.pattern}$")
        odd = frame.filter(~is_plain & (text != "")).select(column, "line")
        if not odd.height:
            return number
        amounts = self._amounts.setdefault(column, Amounts(self.sheet, column, frame[column].unique().sort()[:20_000]))
        read = _each(odd, column, lambda line, cell: float(amounts.read(line, cell)[0]), pl.Float64)
        return pl.when(is_plain).then(number).otherwise(read)

    def _account(self, line: int, text: str, column: str = "BillingAccountId") -> str:
        if not text or "\ufffd" in text or _ROUNDED.fullmatch(text):
            problem = "was rounded by a spreadsheet." if text else "is empty."
            raise self.sheet.refusal(line, column, text, f"{problem} Import the export as it came.")
        return text

    def _sub_account(self, line: int, text: str) -> str:
        return self._account(line, text, "SubAccountId")

    def _currency(self, line: int, text: str) -> str:
        if not (code := currency_in(text)):
            raise self.sheet.refusal(line, "BillingCurrency", text, "is not a code such as USD or EUR.")
        return code

    def _time(self, column: str, line: int, text: str) -> datetime:
        return self._times.read(line, column, text).astimezone(UTC)

    def _refuse(self, frame: pl.DataFrame, is_wrong: pl.Expr, column: str, problem: str) -> None:
        for line, text in frame.filter(is_wrong).select("line", column).head(1).rows():
            raise self.sheet.refusal(line, column, text, problem)


def _or_null(column: str) -> pl.Expr:
    return pl.when(pl.col(column) != "").then(column)


def _each(
    frame: pl.DataFrame, column: str, read: Callable[[int, str], Any], kind: Any, *, blank: bool = False
) -> pl.Expr:
    """A column with each distinct text read once. With `blank`, empty text is NULL."""
    firsts = frame.select("line", column).unique(column, keep="first", maintain_order=True).rows()
    values = [None if blank and not text else read(line, text) for line, text in firsts]
    return pl.col(column).replace_strict([text for _, text in firsts], pl.Series(values, dtype=kind), default=None)


def _totals(frame: pl.DataFrame) -> pl.DataFrame:
    """A tax or a credit may have no period of its own. A charge of several days is kept apart from its first day's."""
    starts = pl.coalesce("starts_at", "billing_period")
    frame = frame.with_columns(starts_at=starts, ends_at=pl.max_horizontal("ends_at", starts + timedelta.resolution))
    days = (
        pl.col("starts_at").dt.date().alias("day"),
        (pl.col("ends_at") - timedelta.resolution).dt.date().alias("last_day"),
    )
    return frame.group_by(*_COMMON, *days, is_unknown=pl.col("cost").is_null()).agg(
        pl.col("starts_at").min(),
        pl.col("ends_at").max(),
        # Decimals add up the same in any order.
        pl.col("cost").cast(pl.Decimal(38, 12)).sum(),
        sku=pl.struct("ResourceId", "SkuId").hash().min(),
    )
