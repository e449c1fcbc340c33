"""Small FOCUS exports."""

import csv
from pathlib import Path

from tests.support.views import stamp


def charge(resource, start, end, cost, **columns):
    """Times are hours after START."""
    return {
        "BillingAccountId": "012345678901",
        "BillingPeriodStart": stamp(0),
        "BillingCurrency": "USD",
        "ChargeCategory": "Usage",
        "ChargePeriodStart": stamp(start),
        "ChargePeriodEnd": stamp(end),
        "ResourceId": resource,
        "ResourceType": "",
        "BilledCost": 0,
        "EffectiveCost": cost,
        "x_SkuDetails": "",
        "SkuId": "",
        "ChargeClass": "",
        "CommitmentDiscountId": "",
    } | columns


def save_bill(path, charges):
    charges = list(charges)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, {name: None for each in (charge("", 0, 1, 0), *charges) for name in each})
        writer.writeheader()
        writer.writerows(charges)
    return Path(path)
