"""One colour for each meaning. All are of middle lightness, so they read on a light and on a dark page."""

from collections.abc import Iterable
from math import ceil, floor

TONES = {"good": "#3fa672", "warning": "#e8a33d", "bad": "#e0524d", "neutral": "#9199a5"}
TONE_OF = {
    word: tone
    for tone, words in {
        "good": ("ok", "observed", "Ready"),
        "warning": ("cordoned", "failing"),
        "bad": (
            *("not Ready", "not_ready", "flapping", "pressure", "interrupted"),
            *("stale", "silent", "never_seen", "newer_than_server"),
            *("gpus_not_allocatable", "none_advertised", "not_allocatable"),
        ),
        "neutral": ("retired", "unknown", "other"),
    }.items()
    for word in words
}
PLAIN = "#4c86d6"
_MEANINGS = {word: TONES[tone] for word, tone in TONE_OF.items()} | {
    "on-demand": "#4c86d6",
    "spot": "#a678de",
    "reserved": "#45b8c4",
    "added": "#5fb3d9",
    "removed": "#66739b",
}
# No green, amber or red: those mean health.
_NAMES = (
    *("#3f72c4", "#6fb7e8", "#8a63cc", "#c7a6ee", "#2a95a3"),
    *("#8ad4d6", "#c263a8", "#eeaad3", "#8d7461", "#cdb79e"),
)
_AGES = ("3f62c8", "4f9fe0", "7fd0d4", "b58f6b", "e6cda3")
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


def ink(fill: str) -> str:
    """The colour of text on that fill."""
    return "#16181d" if sum(bytes.fromhex(fill[1:])) > 420 else "#ffffff"
