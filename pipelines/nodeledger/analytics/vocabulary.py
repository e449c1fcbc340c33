"""The names that `--by` takes in every report, and their SQL."""

from collections.abc import Iterable

NODE_COLUMNS = {
    **{
        name: name
        for name in (
            *("node_name", "pool", "provider", "region", "zone", "instance_type", "capacity_type", "instance_id"),
            *("architecture", "gpu_model", "os_image", "node_image", "kernel_version", "container_runtime_version"),
            "kubelet_version",
        )
    },
    # Until a rederive, the stored column may hold 0 for a placeholder.
    "kubelet_minor": "'1.' || kubernetes_minor(kubelet_version)",
}
"""Each with its expression over a row of `nodes`."""
CALENDAR = {"day": "{}", "week": "date_trunc('week', {})::date", "month": "strftime({}, '%Y-%m')"}
"""Each with its expression over a UTC day. A week is named by its Monday."""


def listed(items: Iterable[str]) -> str:
    """For the start of a select list: each is followed by a comma."""
    return " ".join(f"{item}," for item in items)
