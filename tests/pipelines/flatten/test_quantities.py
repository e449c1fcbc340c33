from decimal import Decimal

import pytest

from nodeledger.flatten.quantities import quantity, whole


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("4", "4"),
        ("3920m", "3.92"),
        ("107374182400m", "107374182.4"),
        ("1k", "1000"),
        ("16Gi", "17179869184"),
        ("1.5Ki", "1536"),
        ("1Ei", "1152921504606846976"),
        ("1E", "1000000000000000000"),
        ("1E3", "1000"),
        ("12e-3", "0.012"),
        ("+.5", "0.5"),
        ("5.", "5"),
        ("-1", "-1"),
        ("250u", "0.00025"),
        ("0.1n", "0.000000001"),
    ],
)
def test_every_spelling_that_the_server_accepts(text, amount):
    assert quantity(text) == Decimal(amount)


@pytest.mark.parametrize("text", [None, "", "NaN", "1K", "1ki", "1 Gi", "1e", "Gi", "1e30", "1e99999", "٣", "1\n"])
def test_what_does_not_parse_or_fit_is_none(text):
    assert quantity(text) is None


def test_whole_numbers_round_up_and_never_wrap():
    assert [whole(text) for text in ("107374182400m", "1m", "7Ei", "8Ei")] == [107374183, 1, 7 << 60, None]
