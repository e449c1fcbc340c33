import pytest

from nodeledger.extract.api.failure import quote


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sent Authorization: Bearer abc123def", "sent Authorization: Bearer [hidden]"),
        ('{"refresh_token": "abcdefgh"}', '{"refresh_token": "[hidden]"}'),
        ("bad eyJhbGciOi.eyJzdWIi.c2ln here", "bad [hidden] here"),
        ("via http://me:pw@proxy/", "via http://[hidden]@proxy/"),
        ("-----BEGIN PRIVATE KEY-----\nMIIE\n-----END PRIVATE KEY----- is wrong", "[hidden] is wrong"),
        ("Error loading SSO Token: Session has expired.", "Error loading SSO Token: Session has expired"),
        ("the bearer token is invalid", "the bearer token is invalid"),
    ],
)
def test_credentials_are_hidden_and_prose_is_kept(text, expected):
    assert quote(text) == expected


def test_a_secret_is_hidden_before_the_text_is_cut():
    assert "hunter" not in quote("x " * 196 + "hunter2hunter2", ["hunter2hunter2"])
