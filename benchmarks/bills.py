"""A month's FOCUS export of ten million rows, for a cluster of 2,000 nodes. Each row is one resource's hour."""

from pathlib import Path

from benchmarks.measure import NODELEDGER, check_warehouse, judge, run, show
from nodeledger.times import parse_time
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.engine import literal, open_engine
from nodeledger.warehouse.location import Warehouse

ROWS, _HOURS, _NODES = 10_000_000, 720, 2_000
_ROWS = """
    select
        null as AvailabilityZone, cost as BilledCost, '123456789012' as BillingAccountId,
        'Example' as BillingAccountName, 'USD' as BillingCurrency,
        strftime(month + interval 1 month, '%Y-%m-%dT%H:%M:%SZ') as BillingPeriodEnd,
        strftime(month, '%Y-%m-%dT%H:%M:%SZ') as BillingPeriodStart, 'Usage' as ChargeCategory, null as ChargeClass,
        'A price per hour, for a resource of some size in some region' as ChargeDescription,
        'Usage-Based' as ChargeFrequency, strftime(month + to_hours(hour + 1), '%Y-%m-%dT%H:%M:%SZ') as ChargePeriodEnd,
        strftime(month + to_hours(hour), '%Y-%m-%dT%H:%M:%SZ') as ChargePeriodStart,
        case when is_covered then 'arn:aws:savingsplans::123456789012:savingsplan/a' end as CommitmentDiscountId,
        case when is_covered then 'Used' end as CommitmentDiscountStatus, 1.0 as ConsumedQuantity,
        'Hours' as ConsumedUnit, (cost * 1.25)::decimal(18, 10) as ContractedCost, cost as EffectiveCost,
        'Amazon Web Services, Inc.' as InvoiceIssuerName, (cost * 1.5)::decimal(18, 10) as ListCost,
        if(is_covered, 'Committed', 'Standard') as PricingCategory, 'AWS' as ProviderName, 'eu-west-1' as RegionId,
        printf(if(is_instance, 'i-%017x', 'arn:aws:service:eu-west-1:123456789012:thing/%017x'), resource)
            as ResourceId,
        if(is_instance, 'instance', 'thing') as ResourceType,
        if(is_instance, 'Amazon Elastic Compute Cloud', 'Service ' || resource % 40) as ServiceName,
        printf('SKU%013d', resource % 300) as SkuId, (100000000000 + resource % 23)::varchar as SubAccountId,
        '{{"environment": "prod", "team": "team-' || resource % 12 || '"}}' as Tags
    from (
        select timestamp {month} as month, range // ({rows} // {hours} + 1) as hour,
            range % ({rows} // {hours} + 1) as resource,
            resource < {instances} as is_instance, is_instance and resource % 2 = 0 as is_covered,
            (0.01 + hash(range) % 1000000 / 1e7)::decimal(18, 10) as cost
        from range({rows})
    )
"""


def write(path: Path, month: str, instances: int, rows: int = ROWS) -> Path:
    with open_engine() as engine:
        query = _ROWS.format(month=literal(month), rows=rows, hours=_HOURS, instances=instances)
        engine.execute(f"copy ({query}) to {literal(str(path))}")
    return path


def large_bill(folder: Path) -> None:
    warehouse = Warehouse(folder / "warehouse")
    node = '{{"metadata": {{"name": "n{0}"}}, "spec": {{"providerID": "aws:///z/i-{0:017x}"}}}}'
    for time in ("2026-03-01", "2026-06-01"):
        documents = (node.format(number).encode() for number in range(_NODES))
        warehouse.inbox.put(Attempt("c", "Node", parse_time(time)), documents)
    run(*NODELEDGER, "load", "--warehouse", warehouse)
    for work, month, instances in (
        ("ten million rows of a bill, a fifth of them for instances", "2026-03-01", ROWS // _HOURS // 5),
        ("the same again", "2026-03-01", 0),
        ("the next month's", "2026-04-01", ROWS // _HOURS // 5),
        ("a month's with every row for an instance", "2026-05-01", ROWS),
    ):
        path = write(folder / "bill.csv", month, instances) if instances else folder / "bill.csv"
        cost = run(*NODELEDGER, "import-bill", path, "--warehouse", warehouse)
        show(f"importing {work}", cost)
        judge("  seconds", cost.seconds, most=60)
        judge("  peak memory, MB", cost.megabytes, most=1000)
    check_warehouse(warehouse, "select count(*), sum(row_count) from bills", (3, 3 * ROWS))
    for report in ("bill", "savings", "commitments"):
        command = ("report", report, "--month", "2026-03", "-o", "csv", "--warehouse", warehouse)
        show(f"report {report} for a month", run(*NODELEDGER, *command))
