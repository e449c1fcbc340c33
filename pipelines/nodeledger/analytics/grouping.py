"""`--by`, `--tag` and `--label` as SQL."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from nodeledger.analytics.connection import Reader
from nodeledger.analytics.selection import Selection
from nodeledger.analytics.vocabulary import CALENDAR, NODE_COLUMNS, listed
from nodeledger.analytics.workload_labels import Label, WorkloadLabels
from nodeledger.errors import NodeledgerError, UsageError, choices, suggest
from nodeledger.warehouse.engine import literal

T = TypeVar("T")


@dataclass
class Grouping:
    columns: list[str] = field(default_factory=list)
    """Every column to group by, in the order asked for."""
    tags: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    """The columns that hold a tag or a label, each with its key."""
    wanted_labels: dict[str, set[str]] = field(default_factory=dict)
    of_workloads: WorkloadLabels = field(default_factory=WorkloadLabels)

    @property
    def times(self) -> list[str]:
        return [name for name in self.columns if name in CALENDAR]

    def attributes(self, own: Collection[str]) -> dict[str, str]:
        """The columns that must be looked up on the node, since a report's rows lack them, each with its expression."""
        columns = {name: NODE_COLUMNS[name] for name in self.columns if name in NODE_COLUMNS and name not in own}
        return columns | {name: f"labels[{literal(key)}]" for name, key in self.labels.items()}


def group(
    report: str, columns: Sequence[str], selection: Selection, by: Iterable[str], filters: Mapping[str, Iterable[str]]
) -> Grouping:
    """`filters` has the values of each of --label, --pod-label and --namespace-label that the report takes."""
    grouping = Grouping()
    for word in (word.strip() for words in by for word in words.split(",")):
        key = word if word in selection.tag_keys else word.removeprefix("tag:").removeprefix("tag_")
        sort, _, label = word.partition(":")
        if word in columns:
            name = word
        elif key in selection.tag_keys:
            name = _column("tag_", key, key, grouping.tags)
        elif label and sort == "label" and sort in filters:
            name = _column("label_", label, label, grouping.labels)
        elif label and sort in filters:
            owner = sort.removesuffix("-label")
            name = _column(f"{owner}_label_", label, Label(owner, label), grouping.of_workloads.columns)
        elif word in CALENDAR:
            raise UsageError(f"The report {report} is not about a range of time, so it cannot be by {word}.")
        else:
            known = [*columns, *selection.tag_keys, *(f"{sort}:KEY" for sort in filters)]
            raise UsageError(f'The report {report} has no tag or column "{word}" to group by. {choices(word, known)}')
        if name not in grouping.columns:
            grouping.columns.append(name)
    for sort, pair in ((sort, pair) for sort, pairs in filters.items() for pair in pairs):
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise UsageError(f'--{sort} takes KEY=VALUE, not "{pair}".')
        if sort == "label":
            grouping.wanted_labels.setdefault(key, set()).add(value)
        else:
            grouping.of_workloads.wanted.setdefault(Label(sort.removesuffix("-label"), key), set()).add(value)
    return grouping


def check_labels(reader: Reader, grouping: Grouping) -> Iterator[str]:
    """Refuse a filter that no node has ever met, so that a mistyped check cannot pass, and warn of such a `--by`."""
    for key in dict.fromkeys([*grouping.labels.values(), *grouping.wanted_labels]):
        query = "select distinct value from labels_history where key = ?"
        values = {value for (value,) in reader.query(query, [key]).fetchall()}
        if values:
            if wrong := sorted(grouping.wanted_labels.get(key, set()) - values - {"unknown"}):
                raise NodeledgerError(f'No node has had the label "{key}={wrong[0]}". {suggest(wrong[0], values)}')
            continue
        keys = [known for (known,) in reader.query("select distinct key from labels").fetchall()]
        message = f'No node has had the label "{key}". {suggest(key, keys)}'
        if grouping.wanted_labels.get(key, set()) - {"unknown"}:
            raise NodeledgerError(message)
        yield message
    yield from grouping.of_workloads.check(reader)


def selected(source: str, columns: Mapping[str, str]) -> str:
    """Some keys of the map `source` as columns, each followed by a comma."""
    return listed(f"{_value(source, key)} as {name}" for name, key in columns.items())


def condition(source: str, wanted: Mapping[str, set[str]]) -> str:
    """True where the map `source` has one of the wanted values for every key."""
    tests = [f"{_value(source, key)} in ({', '.join(map(literal, sorted(v)))})" for key, v in wanted.items()]
    return " and ".join(tests) or "true"


def _value(source: str, key: str) -> str:
    return f"coalesce({source}[{literal(key)}], 'unknown')"


def _column(prefix: str, key: str, meaning: T, taken: dict[str, T]) -> str:
    name = prefix + re.sub(r"[^a-z0-9]", "_", key.lower())
    while taken.setdefault(name, meaning) != meaning:
        name += "_"
    return name
