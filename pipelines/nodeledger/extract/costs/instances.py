"""Which machine a bill's ResourceId stands for, spelled as `node_bill_keys` has it."""

import polars as pl

_INSTANCE = (
    r"^(?:.*:instance/)?(i-[0-9a-z]+)$"
    r"|^(ocid\d+\.instance\..+)$"
    r"|^(/subscriptions/.+/providers/microsoft\.compute/(?:virtualmachinescalesets/[^/]+/)?virtualmachines/[^/]+)$"
)
_SCALE_SET = r"^/subscriptions/.+/providers/microsoft\.compute/virtualmachinescalesets/([^/]+)$"
_GCE = r"^(?:.*compute.*/)?projects/([^/]+)/zones/([^/]+)/instances/([^/]+)$"
_MACHINE_TYPES = ("instance", "virtualmachine", "computeinstance", "server", "droplet")
_NAMING = ("ResourceId", "ResourceType", "x_SkuDetails")


def with_instance_keys(frame: pl.DataFrame) -> pl.DataFrame:
    """The column instance_key is NULL for what is no machine."""
    name, kind, details = map(pl.col, _NAMING)
    is_of_set = name.str.contains("(?i)/virtualmachinescalesets/")
    frame = frame.with_columns(pl.when(is_of_set).then(details).otherwise(pl.lit("")))
    named = frame.select(_NAMING).unique().with_columns(lower=name.str.to_lowercase())
    lower, scale_set, gce = pl.col("lower"), pl.col("scale_set"), pl.col("gce").struct
    named = named.with_columns(
        instance=lower.str.extract_groups(_INSTANCE),
        gce=lower.str.extract_groups(_GCE),
        scale_set=lower.str.extract(_SCALE_SET),
        member=details.str.json_path_match("$.VMName").str.to_lowercase().str.extract_groups(r"^(.+)_(\d+)$"),
    )
    member = pl.col("member").struct
    is_member = (member[0] == scale_set) | (member[0] == "_" + scale_set)
    # On AWS, a database's ResourceType is "instance" too.
    is_machine = kind.str.replace_all(r"\(.*?\)|\[.*?\]|[\W_]", "").str.to_lowercase().is_in(_MACHINE_TYPES)
    key = pl.coalesce(
        *(pl.col("instance").struct[group] for group in range(3)),
        pl.when(gce[2].str.contains(r"^\d+$")).then("gce:" + gce[2]),
        pl.concat_str(pl.lit("gce:/"), gce[0], gce[1], gce[2], separator="/"),
        pl.when(is_member).then(lower + "/virtualmachines/" + member[1]),
        pl.when(scale_set.is_not_null()).then(lower),
        pl.when(is_machine & ~lower.str.contains("^(arn:|/)")).then(lower.str.extract("([^/:]+)$")),
    )
    keys = named.select(*_NAMING, instance_key=pl.when(lower.str.len_chars() <= 1000).then(key))
    return frame.join(keys, on=_NAMING, how="left", maintain_order="left")
