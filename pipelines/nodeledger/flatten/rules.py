"""The shape of a rule for a derived column, and the built-in ones."""

import re
from typing import Literal

import msgspec
from msgspec import Struct

from nodeledger.package_data import schema_data

RuleColumn = Literal[
    "provider",
    "pool",
    "instance_type",
    "instance_id",
    "region",
    "zone",
    "capacity_type",
    "is_virtual",
    "node_image",
    "gpu_count",
    "gpu_model",
    "accelerator_type",
    "accelerator_count",
]
COUNTS = ("gpu_count", "accelerator_count")


class Rule(Struct, frozen=True, omit_defaults=True):
    """One way to find a derived column. schemas/providers.toml explains the fields."""

    column: RuleColumn
    label: str | None = None
    annotation: str | None = None
    provider_id: str | None = None
    match: str | None = None
    value: str | None = None
    lower: bool = False
    resource: str | None = None
    taint: str | None = None
    kubelet_version: str | None = None
    when: dict[str, str] | None = None
    unless: dict[str, str] | None = None
    unknown: bool = False
    count: str | None = None
    shared_by: tuple[str, ...] = ()
    per: int = 1

    def __post_init__(self) -> None:
        sources = [self.label, self.annotation, self.resource, self.taint, self.provider_id, self.kubelet_version]
        if len(sources) - sources.count(None) != 1:
            raise ValueError(
                "a rule needs exactly one of label, annotation, resource, taint, provider_id and kubelet_version"
            )
        if self.key is None and self.match is not None:
            source = "kubelet_version" if self.provider_id is None else "provider_id"
            raise ValueError(f"{source} is itself the pattern, so the rule takes no match")
        if self.per < 1:
            raise ValueError("per must be 1 or more")
        if self.column not in COUNTS and (self.count or self.shared_by or self.per > 1):
            raise ValueError(f"count, shared_by and per are only for {' and '.join(COUNTS)}")
        try:
            pattern = re.compile(self.pattern or "")
            for other in (self.count or "", *(self.when or {}).values(), *(self.unless or {}).values()):
                re.compile(other)
        except re.error as error:
            raise ValueError(f"the rule's pattern is not a regular expression: {error}") from None
        try:
            if pattern.pattern:
                pattern.sub(self.value or "", "")
        except (re.error, IndexError) as error:
            raise ValueError(f"the rule's value does not fit its pattern: {error}") from None

    @property
    def key(self) -> str | None:
        return next((key for key in (self.label, self.annotation, self.resource, self.taint) if key is not None), None)

    @property
    def keys(self) -> list[str]:
        """Every label, annotation and resource that it reads, and its taint. Each may be a glob."""
        return [*filter(None, [self.key]), *(self.when or ()), *(self.unless or ()), *self.shared_by]

    @property
    def pattern(self) -> str | None:
        return self.provider_id or self.kubelet_version or self.match


def built_in_rules() -> list[Rule]:
    return msgspec.convert(schema_data("providers")["rules"], list[Rule])


def format_1_gpu_rules() -> list[Rule]:
    return msgspec.convert(schema_data("format_1")["gpu_rules"], list[Rule])
