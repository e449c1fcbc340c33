"""Records that name each other as aliases are one advisory."""

from collections.abc import Mapping, Sequence


def advisory_names(aliases: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """For each record, its advisory's first CVE id, or else the first of its records' ids."""
    groups: dict[str, set[str]] = {}
    for record, others in aliases.items():
        group = set().union(*(groups.get(name, {name}) for name in (record, *others)))
        groups.update(dict.fromkeys(group, group))
    return {
        record: min(groups[record], key=lambda name: (not name.startswith("CVE-"), name not in aliases, name))
        for record in aliases
    }
