"""One colour for each meaning. All are of middle lightness, so they read on a light and on a dark page."""

from collections.abc import Iterable
from math import ceil, floor

TONES = {"good": "#3aa574", "warning": "#e5a23c", "bad": "#e0524d", "neutral": "#8f98a8"}
TONE_OF = {
    word: tone
    for tone, words in {
        "good": ("ok", "observed", "Ready", "dra"),
        "warning": ("cordoned", "failing", "extended_support", "medium"),
        "bad": (
            *("not Ready", "not_ready", "flapping", "pressure", "interrupted"),
            *("stale", "silent", "lost", "never_seen", "newer_than_server", "end_of_life"),
            *("gpus_not_allocatable", "none_advertised", "not_allocatable"),
            *("critical", "high"),
        ),
        "neutral": ("retired", "unknown", "other", "gone", "low", "not observed"),
    }.items()
    for word in words
}
NOT_OBSERVED = "#8f98a866"
"""Half clear, which tells it from the grey of unknown."""
PLAIN = "#4a7fdc"
_MEANINGS = {word: TONES[tone] for word, tone in TONE_OF.items()} | {
    "on-demand": PLAIN,
    "spot": "#a585e6",
    "reserved": "#3fb3c2",
    "added": PLAIN,
    "removed": "#a585e6",
}
# No green, amber or red: those mean health.
_NAMES = (
    *("#3b63c4", "#6aa9ec", "#2b93a6", "#86d0d6", "#7a5fd0"),
    *("#b9a3ef", "#b85fa6", "#e9a9d2", "#8d7461", "#cdb79e"),
)
_PLANNED = (
    *("scaled_down", "consolidated", "drifted", "expired", "upgraded"),
    *("repaired", "maintenance", "drained", "unhealthy", "group_terminated"),
)
CAUSES = {
    "interrupted": TONES["bad"],
    **dict(zip(_PLANNED, _NAMES, strict=False)),
    "instance_gone": TONES["warning"],
    "unknown": TONES["neutral"],
}
"""Why a node went."""
_AGES = ("3b63c4", "5aa2e8", "86d0d6", "b58f6b", "e0c49a")
"""From the newest to the oldest. None is grey, which means unknown."""


def by_meaning(words: Iterable[str]) -> dict[str, str]:
    """Colours for the views' own words. A capacity type from a user's rule is as grey as an unknown one."""
    return {word: _MEANINGS.get(word, TONES["neutral"]) for word in words}


def by_name(names: Iterable[str]) -> dict[str, str]:
    """Colours for up to ten names and "other"."""
    return {
        name: TONES["neutral"] if name == "other" else _NAMES[place % len(_NAMES)]
        for place, name in enumerate(dict.fromkeys(names))
    }


def by_age(versions: Iterable[str]) -> dict[str, str]:
    """Sand for the first and oldest version, through to blue for the newest."""
    colours = dict.fromkeys(versions, TONES["neutral"])
    known = [version for version in colours if version not in ("unknown", "other")]
    for place, version in enumerate(known, 1):
        age = (len(known) - place) / max(len(known) - 1, 1) * (len(_AGES) - 1)
        pairs = zip(bytes.fromhex(_AGES[floor(age)]), bytes.fromhex(_AGES[ceil(age)]), strict=True)
        mixed = (round(newer + (older - newer) * (age % 1)) for newer, older in pairs)
        colours[version] = "#" + bytes(mixed).hex()
    return colours
