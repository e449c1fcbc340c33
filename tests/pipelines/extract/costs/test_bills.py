import gzip
import json
from pathlib import Path

import duckdb
import polars as pl
import pytest

from nodeledger.extract.costs import frames
from nodeledger.extract.costs.bills import Export
from nodeledger.extract.costs.deliveries import deliveries
from nodeledger.extract.costs.instances import with_instance_keys
from nodeledger.extract.costs.sheets import BadSheet
from nodeledger.load.stage_bill import stage_bill
from tests.support.bills import charge, save_bill

COMPUTE = "/subscriptions/s/resourcegroups/g/providers/microsoft.compute"
SET = f"{COMPUTE}/virtualmachinescalesets/aks-web-vmss"
CHARGES = [charge("i-1", 0, 1, 1.234), charge("i-2", 300, 301, 0.5), charge("arn:aws:s3:::b", 0, 1, 9)]


@pytest.mark.parametrize(
    ("resource", "key"),
    [
        (["i-0abc"], "i-0abc"),
        (["arn:aws:ec2:us-east-1:1:instance/i-0abc"], "i-0abc"),
        (["arn:aws:sqs:us-east-1:1:queue-i-0abc"], None),
        (["arn:aws:rds:us-east-1:1:db:shop", "instance"], None),
        (["vol-0abc"], None),
        ([f"{COMPUTE}/virtualMachines/VM"], f"{COMPUTE}/virtualmachines/vm"),
        ([f"{COMPUTE}/disks/vm"], None),
        ([SET.upper(), "", json.dumps({"VMName": "AKS-web-vmss_12"})], f"{SET}/virtualmachines/12"),
        ([SET, "", "{}"], SET),
        (["//compute.googleapis.com/projects/1/zones/z/instances/9007199254740993"], "gce:9007199254740993"),
        (["//compute.googleapis.com/projects/p/zones/z/instances/web"], "gce://p/z/web"),
        (["//compute.googleapis.com/projects/p/zones/z/disks/1"], None),
        (["ocid1.instance.oc1.phx.abc"], "ocid1.instance.oc1.phx.abc"),
        (["do:droplet:123", "Droplet"], "123"),
        ([""], None),
    ],
)
def test_only_a_machine_has_a_key(resource, key):
    named = dict(zip(("ResourceId", "ResourceType", "x_SkuDetails"), (*resource, "", ""), strict=False))
    assert with_instance_keys(pl.DataFrame([named]))["instance_key"].item() == key


def charges(path):
    [[part]] = stage_bill(deliveries([path]), Path.cwd()).layers
    return pl.read_parquet(part.staged("charges"))


def test_csv_gzip_parquet_and_a_spreadsheets_copy_give_the_same_charges():
    clean = save_bill("bill.csv", CHARGES)
    Path("bill.csv.gz").write_bytes(gzip.compress(clean.read_bytes()))
    duckdb.connect().execute(
        "copy (from read_csv('bill.csv', types = {EffectiveCost: 'decimal(20,9)'})) to 'b.parquet'"
    )
    text = clean.read_text().replace(",", ";").replace(".", ",").replace(":00Z", "")
    text = text.replace("2026-01-01T", "01/01/2026 ").replace("2026-01-13T", "13/01/2026 ")
    Path("saved.csv").write_text(text, encoding="utf-8-sig")
    expected = charges(clean)
    assert expected.select("instance_key", "cost").rows() == [("i-1", 1.234), ("i-2", 0.5)]
    for name in ("bill.csv.gz", "b.parquet", "saved.csv"):
        assert charges(name).rows() == expected.rows(), name


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"EffectiveCost": "NULL"}, "line 2: the EffectiveCost is not a number"),
        ({"EffectiveCost": "1,234"}, 'line 2: the EffectiveCost "1,234" could be 1234 or 1.234'),
        ({"ChargePeriodStart": "01/02/2026 10:00"}, '"01/02/2026 10:00" could be 2026-01-02 or 2026-02-01'),
        ({"ChargePeriodStart": "2026-01-01 00:00 CST"}, "is not a date"),
        ({"ChargePeriodEnd": "2026-01-01"}, "is not within a year after its start"),
        ({"BillingAccountId": "1.23457E+11"}, "was rounded by a spreadsheet"),
        ({"BillingCurrency": ""}, "the BillingCurrency is not a code"),
        ({"ChargeClass": "Korrektur"}, "is not Correction"),
        ({"ChargeCategory": "Nutzung"}, "is not one of FOCUS's"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(columns, message):
    with pytest.raises(BadSheet, match=message):
        charges(save_bill("bill.csv", [charge("i-1", 0, 1, 1) | columns]))


@pytest.mark.parametrize(
    ("effective", "billed", "commitment", "cost"),
    [
        (0, 3, "", None),
        ("0E-10", "1,234", "", None),
        (0, 3, "plan", 0),
        (0, "0E-10", "", 0),
        (0, "", "", 0),
        (1, 3, "", 1),
    ],
)
def test_a_cost_of_0_is_unknown_if_something_was_billed_and_no_commitment_covers_it(
    effective, billed, commitment, cost
):
    row = charge("i-1", 0, 1, effective, BilledCost=billed, CommitmentDiscountId=commitment)
    assert list(charges(save_bill("bill.csv", [row]))["cost"]) == [cost]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_export_that_is_cut_off_is_refused(pack):
    content = pack(save_bill("bill.csv", CHARGES).read_bytes())
    Path("cut").write_bytes(content[:-12])
    with pytest.raises(BadSheet, match="cut off"):
        charges("cut")


@pytest.mark.parametrize("ending", ['"{""a"": 1', '"open\r\n'])
@pytest.mark.parametrize("rows_after", [0, 2])
def test_a_quote_that_is_not_closed_in_the_last_column_loses_no_row(ending, rows_after):
    header, row = save_bill("bill.csv", [charge("i-1", 0, 1, 1, Tags="")]).read_text().splitlines()
    Path("bill.csv").write_text(f"{header}\n{row}{ending}" + f"{row}\n" * rows_after)
    with pytest.raises(BadSheet, match="a quote is not closed"):
        charges("bill.csv")


@pytest.mark.parametrize("name", ["bill.csv", "titled.csv", "bill.csv.gz", "bill.parquet"])
def test_an_export_as_it_came_is_read_by_columns_as_it_is_by_rows(name):
    clean = save_bill("bill.csv", [*CHARGES, charge(" i-3 ", 0, 1, "1E-3", SkuId="NULL", ServiceName='a, "b"')])
    Path("titled.csv").write_text(f"A title\n\n{clean.read_text()}".rstrip(), encoding="utf-8-sig")
    Path("bill.csv.gz").write_bytes(gzip.compress(clean.read_bytes()))
    duckdb.connect().execute("copy (from 'bill.csv') to 'bill.parquet'")
    sheet = Export(Path(name)).sheet
    fast, slow = (pl.concat(read(sheet)).select(sheet.columns) for read in (frames.by_columns, frames.by_rows))
    assert fast.rows() == slow.rows()


def test_the_sample_bills_instances_cost_what_duckdb_says(corpus):
    path = corpus.parent / "samples" / "focus-1.0-sample.csv"
    query = r"""select count(*), sum(EffectiveCost::decimal(38, 15)), countif(EffectiveCost::double = 0
            and BilledCost::double <> 0 and CommitmentDiscountId is null)
        from read_csv(?, all_varchar = true, nullstr = ['NULL', ''])
        where ChargeCategory = 'Usage' and regexp_matches(ResourceId, '(?i)^i-|^ocid\d\.instance\.|/virtualmachine')"""
    costs = charges(path)["cost"]
    [(count, total, unknown)] = duckdb.execute(query, [str(path)]).fetchall()
    assert (len(costs), costs.sum(), costs.null_count()) == (count, pytest.approx(float(total)), unknown)
