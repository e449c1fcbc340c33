"""One word for how bad an advisory is."""

from collections.abc import Iterable

from msgspec import Struct

from nodeledger.errors import UsageError

SEVERITIES = ("low", "medium", "high", "critical")
"""From the least to the worst, as in the macro severity_rank."""
_OTHER_WORDS = {"negligible": "low", "none": "low", "moderate": "medium", "important": "high"}


class Rating(Struct):
    type: str
    score: str


def from_word(word: object) -> str | None:
    known = _OTHER_WORDS.get(word.lower(), word.lower()) if isinstance(word, str) else None
    return known if known in SEVERITIES else None


def checked_severity(text: str) -> str:
    if not (severity := from_word(text.strip())):
        raise UsageError(f'"{text}" is not a severity. Give one of {", ".join(SEVERITIES)}.')
    return severity


def from_ratings(ratings: Iterable[Rating]) -> str | None:
    """A distribution's own word comes first, and then the newest CVSS. Raises ValueError for a wrong vector."""
    scores = {rating.type.upper(): rating.score for rating in ratings}
    if word := from_word(scores.get("UBUNTU")):
        return word
    version = next((version for version in "432" if f"CVSS_V{version}" in scores), None)
    return _from_vector(version, scores[f"CVSS_V{version}"]) if version else None


def worst(severities: Iterable[str | None]) -> str | None:
    return max(filter(None, severities), key=SEVERITIES.index, default=None)


def _from_vector(version: str, vector: str) -> str | None:
    import cvss

    try:
        return from_word(getattr(cvss, f"CVSS{version}")(vector.strip().rstrip("/")).severities()[0])
    except cvss.CVSSError:
        raise ValueError(f'"{vector[:200]}" is not a vector of CVSS {version}') from None
