from datetime import UTC, datetime
from pathlib import Path

import pytest

from nodeledger.extract.costs.prices import Price, read_prices
from nodeledger.extract.costs.sheets import BadSheet

CLEAN = """instance_type,region,capacity_type,date,price,currency
m5.large,eu-west-1,on-demand,2026-01-13,0.096,EUR
p5.48xlarge,,spot,2026-02-01,1234.5,EUR
"""
PRICES = [
    Price("m5.large", "eu-west-1", "on-demand", datetime(2026, 1, 13, tzinfo=UTC), 0.096, "EUR"),
    Price("p5.48xlarge", None, "spot", datetime(2026, 2, 1, tzinfo=UTC), 1234.5, "EUR"),
]


def changed(*pairs, text=CLEAN):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def read(content):
    Path("p.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_prices(Path("p.csv"))


SEMICOLONS = changed(",", ";", "0.096", "0,096", "1234.5", "1.234,50")
FORMS = {
    "clean": CLEAN,
    "Excel's CSV UTF-8": changed("\n", "\r\n").encode("utf-8-sig"),
    "Excel's Unicode text": changed(",", "\t").encode("utf-16"),
    "an old Mac": changed("\n", "\r"),
    "German Excel": changed("2026-01-13", "13.01.2026", "2026-02-01", "01.02.2026", text=SEMICOLONS),
    "a separator line": "sep=;\n" + SEMICOLONS,
    "French thousands": changed("1.234,50", "1\u202f234,5 €", text=SEMICOLONS),
    "quoted decimal commas": changed("0.096", '"0,096"', "1234.5", '"1234,5"'),
    "formatted as money": changed("0.096", "€0.096", "1234.5", '"€1,234.50"', ",currency", "", ",EUR", ""),
    "the currency in the header": changed("price,currency", "Price per hour (EUR)", ",EUR", ""),
    "an exponent": changed("0.096", "9.60E-02"),
    "American dates": changed("2026-01-13", "1/13/2026", "2026-02-01", "2/1/2026"),
    "British dates": changed("2026-01-13", "13/01/2026", "2026-02-01", "01/02/2026"),
    "month names": changed("2026-01-13", "13-Jan-26", "2026-02-01", '"February 1, 2026"'),
    "a title, remarks and empty rows": "Prices, 2026,,,,\n,,,,,\n" + CLEAN + ",,,,,\n\nTotal,,,,9\nAsk first.\n# a,b\n",
    "typed by hand": changed("instance_type", "Instance Type", ",", " , ", "on-demand", "On Demand", "m5", "M5"),
    "a line twice": CLEAN + CLEAN.splitlines()[1],
    "a column of notes in Windows-1252": changed("currency", "currency,note", "EUR", "EUR,café").encode("cp1252"),
}
REFUSALS = {
    "a point or thousands": (
        changed("1.234,50", "1.234", text=SEMICOLONS),
        'line 3: the price "1.234" could be 1234 or 1.234',
    ),
    "a comma or thousands": (changed("1234.5", '"1,234"'), 'line 3: the price "1,234" could be 1234 or 1.234. Write'),
    "no other amount": ("instance_type;price\na;1.234", 'line 2: the price "1.234" could be'),
    "day or month": (
        changed("2026-02-01", "01/02/2026"),
        'line 3: the date "01/02/2026" could be 2026-01-02 or 2026-02-01. Write it as one of those',
    ),
    "a day's number": (changed("2026-02-01", "46054"), 'line 3: the date "46054" is not a date'),
    "no year": (changed("2026-02-01", "1-Feb"), 'line 3: the date "1-Feb" is not a date'),
    "an unquoted comma": (changed("0.096", "0,096"), "line 2: it has 7 cells, and the header has 6"),
    "words": (changed("0.096", "ask"), 'line 2: the price "ask" is not a number'),
    "not finite": (changed("0.096", "NaN"), "is not a number"),
    "negative": (changed("0.096", "-1"), "is negative"),
    "two prices": (CLEAN + changed("0.096", "1").splitlines()[1], "line 4: m5.large has another price on line 2"),
    "two currencies": (changed("0.096", "£1"), "is in both EUR and GBP"),
    "one currency left out": (changed("0.096,EUR", "0.096,"), "line 2: it names no currency"),
    "a sign in Windows-1252": (changed("0.096", "€1").encode("cp1252"), "is not UTF-8. Save the file as CSV UTF-8"),
    "a merged cell": (changed("p5.48xlarge", ""), "line 3: the instance_type is empty"),
    "a capacity type": (changed("spot", "sopt"), '"sopt" is not spot'),
    "a row in one cell": (CLEAN + "c5.large;;;;0.1;EUR", "line 4: .* is a whole row"),
    "monthly prices": (changed("price", "price (per month)"), "is not of hourly prices"),
    **{
        f"prices in {unit}": (changed("price", f"price ({unit})"), "is not of hourly prices")
        for unit in ("$/mo", "USD/yr", "EUR/s", "cents", "per 730 hours")
    },
    "other dollars": ("instance_type,Price (A$)\nm5.large,1", '"A\\$" is not a code'),
    "yen or yuan": ("instance_type,Price (¥)\nm5.large,1", '"¥" is not a code'),
    "two columns": (changed("currency", "hourly_price"), 'both "price" and "hourly_price"'),
    "no header": (CLEAN.partition("\n")[2], 'it has no column "instance_type" or "price"'),
    "only a header": (CLEAN.partition("\n")[0], "it has no prices"),
    "an open quote": (changed("p5", '"p5'), "line 3: it is cut off, or a quote is not closed"),
    "a workbook": (b"PK\x03\x04", "it is a workbook"),
    "one endless line": ("a" * (2 << 20), "over the limit"),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_usual_way_of_saving_gives_the_same_prices(form):
    assert read(FORMS[form]).prices == PRICES


@pytest.mark.parametrize("case", REFUSALS)
def test_what_is_ambiguous_or_wrong_is_refused_with_its_line_and_value(case):
    content, message = REFUSALS[case]
    with pytest.raises(BadSheet, match=message):
        read(content)


@pytest.mark.parametrize("text", ["instance_type,price\na,1.234", "instance_type;price\na;1,234\nb;0,5"])
def test_three_decimals_are_read_as_the_file_shows(text):
    assert read(text).prices[0].hourly_price == 1.234


def test_an_empty_price_is_unknown_and_what_was_assumed_is_said():
    found = read("instance_type,price,regoin\na,,x\nb,0,y\n")
    assert [(price.hourly_price, price.currency) for price in found.prices] == [(None, "USD"), (0, "USD")]
    assert "count as USD" in found.notes[0]
    assert 'passed over "regoin"' in found.notes[1]
