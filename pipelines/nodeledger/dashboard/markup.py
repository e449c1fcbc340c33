"""Templates, and values as HTML. Both escape whatever is not already `Markup`."""

import re
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from nodeledger.dashboard.colours import TONE_OF
from nodeledger.formatting import as_text, count, is_near_0_or_1, printable
from nodeledger.times import format_age, rfc3339

UNKNOWN = Markup('<span class="quiet">unknown</span>')
_WORDS = {"never_seen": "never observed"}
_MOST_WARNINGS, _LONGEST_NOTICE = 2, 260


def text(value: Any) -> str:
    """A time keeps its seconds, and a small number its digits."""
    match value:
        case datetime():
            return value.astimezone(UTC).replace(tzinfo=None).isoformat(" ", "seconds")
        case timedelta():
            return format_age(value)
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float() if value > 0.5 and is_near_0_or_1(value):
            return f"{value:.6g}"
        case float() | Decimal():
            return f"{value:,.2f}".rstrip("0").removesuffix(".") if abs(float(value)) >= 1 else f"{float(value):.3g}"
        case list():
            return ", ".join(map(text, value))
    return printable(as_text(value))


def html(value: Any) -> Markup:
    if isinstance(value, Markup):
        return value
    if isinstance(value, datetime):
        return Markup('<time datetime="{}">{}</time>').format(rfc3339(value), text(value))
    return escape(text(value))


def money(amount: float | Decimal | None, sign: str = "") -> Markup:
    """With `sign` as "+", for a change."""
    return (
        UNKNOWN if amount is None else html(f"{round(float(amount), 2) + 0:{sign},.2f}".replace("-", "\N{MINUS SIGN}"))
    )


def percent(share: float | None, digits: int = 1) -> Markup:
    """It is 0% or 100% only if the share is exactly that, so it may get more digits."""
    if share is None:
        return UNKNOWN
    while share not in (0, 1) and round(100 * share, digits) in (0, 100):
        digits += 1
    return html(f"{share:.{0 if share in (0, 1) else digits}%}")


def anchor(label: Any, address: str) -> Markup:
    return Markup('<a href="{}">{}</a>').format(address, html(label))


def words(name: str) -> str:
    """One of the views' own words, as it is written in a sentence."""
    return _WORDS.get(name) or name.replace("_", " ").replace("gpus", "GPUs").replace("not ready", "not Ready")


def badge(word: str, tone: str | None = None) -> Markup:
    """One of the views' own words, in the colour that it has everywhere."""
    return Markup('<span class="badge {}">{}</span>').format(tone or TONE_OF.get(word, "warning"), text(words(word)))


def quiet(value: Any) -> Markup:
    return Markup('<span class="quiet">{}</span>').format(html(value))


def joined(*parts: Any) -> Markup:
    return Markup(" ").join(html(part) for part in parts if part is not None)


def notice(warnings: Sequence[str]) -> Markup:
    """One box for them all. If they are long it is folded, and says how each sort of them begins."""
    sorts = dict.fromkeys(re.split(r" (?:at|from) \d|[:.] ", warning, maxsplit=1)[0] for warning in warnings)
    is_long = len(warnings) > _MOST_WARNINGS or sum(map(len, warnings)) > _LONGEST_NOTICE
    return part("notice", warnings=warnings, summary="; ".join(sorts) if is_long else "")


def ago(age: timedelta) -> str:
    """In whole minutes, since a page is not drawn again every second."""
    minutes = age // timedelta(minutes=1)
    return f"{format_age(timedelta(minutes=minutes))} ago" if minutes > 0 else "just now"


def in_words(length: timedelta) -> str:
    """As in "5 days 2 hours"."""
    units = {"d": "day", "h": "hour", "m": "minute", "s": "second"}
    return " ".join(count(int(number), units[unit]) for number, unit in re.findall(r"(\d+)(\D)", format_age(length)))


def shortened(name: str, letters: int) -> str:
    """A long name loses its middle."""
    return name if len(name) <= letters else f"{name[: letters // 3]}…{name[letters // 3 + 1 - letters :]}"


def short_names(names: Collection[str]) -> dict[str, str]:
    """For each long name, such as an ARN, the shortest ending that no other has. Failing that, the whole name."""

    def ending(name: str) -> str:
        cuts = [place for place, letter in enumerate(name[:-1]) if letter in "/:_"] if len(name) > 32 else []
        for cut in reversed(cuts):
            tail = name[cut + 1 :]
            if not any(other.endswith(tail) for other in names if other != name):
                return f"…{name[cut:]}"
        return name

    return {name: ending(name) for name in names}


_TEMPLATES = Environment(
    loader=PackageLoader("nodeledger.dashboard"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(html=html, text=text, count=count, notice=notice)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def render(template: str, /, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values)


def part(macro: str, /, **values: Any) -> Markup:
    """A macro of `templates/parts.html`."""
    draw: Callable[..., Markup] = getattr(_TEMPLATES.get_template("parts.html").module, macro)
    return draw(**values)
