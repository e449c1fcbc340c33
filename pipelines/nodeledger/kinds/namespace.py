"""Namespace: its labels often say which team pays for its pods."""

from nodeledger.kind import Kind

KIND = Kind(
    name="Namespace",
    group="",
    versions=("v1",),
    plural="namespaces",
    is_default=False,
    comes_with="Pod",
    is_denial_expected=True,
    allow=("metadata.creationTimestamp", "metadata.labels"),
    table="namespaces",
    short_names=("ns",),
    is_in_diff=False,
)
