"""The labels of pods and namespaces in `--by` and in filters, as SQL over a row that has both maps and a namespace."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from nodeledger.analytics.connection import Reader
from nodeledger.analytics.vocabulary import listed
from nodeledger.errors import NodeledgerError, suggest
from nodeledger.warehouse.engine import literal

_OF_NO_LABEL = {"unknown", "(idle)", "(unknown)"}


class Label(NamedTuple):
    owner: str
    key: str

    @property
    def value(self) -> str:
        """A row that is of no pod keeps its meaning."""
        own = f"coalesce({self.owner}_labels[{literal(self.key)}], 'unknown')"
        return f"case when namespace is null then '(unknown)' when namespace like '(%' then namespace else {own} end"


@dataclass
class WorkloadLabels:
    columns: dict[str, Label] = field(default_factory=dict)
    wanted: dict[Label, set[str]] = field(default_factory=dict)

    @property
    def maps(self) -> set[str]:
        """Those that are read."""
        return {f"{label.owner}_labels" for label in (*self.columns.values(), *self.wanted)}

    def selected(self) -> str:
        return listed(f"{label.value} as {name}" for name, label in self.columns.items())

    def condition(self) -> str:
        tests = (f"{label.value} in ({', '.join(map(literal, sorted(one)))})" for label, one in self.wanted.items())
        return f"({' and '.join(tests) or 'true'})"

    def check(self, reader: Reader) -> Iterator[str]:
        """Refuse a filter that nothing has ever met, and warn of such a `--by`, as for the labels of nodes."""
        for label in dict.fromkeys([*self.columns.values(), *self.wanted]):
            values = sorted(self.wanted.get(label, set()) - _OF_NO_LABEL)
            for value in values:
                if not _was_seen(reader, label, value):
                    raise NodeledgerError(_never_seen(reader, label, f"{label.key}={value}"))
            if not (values or _was_seen(reader, label, None)):
                yield _never_seen(reader, label, label.key)


def check_namespaces(reader: Reader, names: Iterable[str]) -> Iterator[str]:
    for name in names:
        if not reader.query("select 1 from pods_history where namespace = ? limit 1", [name]).fetchall():
            known = (each for (each,) in reader.query("select distinct namespace from pods").fetchall() if each)
            yield f'No pod has been in the namespace "{name}", so it has no cost to share. {suggest(name, known)}'


def _was_seen(reader: Reader, label: Label, value: str | None) -> bool:
    query = f"select 1 from {label.owner}s_history where labels[$key] = coalesce($value, labels[$key]) limit 1"
    return bool(reader.query(query, {"key": label.key, "value": value}).fetchall())


def _never_seen(reader: Reader, label: Label, asked: str) -> str:
    query = f"""select distinct case when labels[$key] is null then key else $key || '=' || labels[$key] end
        from (select labels, unnest(map_keys(labels)) as key from {label.owner}s)"""
    known = (each for (each,) in reader.query(query, {"key": label.key}).fetchall())
    return f'No {label.owner} has had the label "{asked}". {suggest(asked, known)}'
