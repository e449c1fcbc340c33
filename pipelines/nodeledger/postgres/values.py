"""How each of the warehouse's types is kept in PostgreSQL. The expressions here are DuckDB's."""

from collections.abc import Iterable, Mapping

from nodeledger.warehouse.engine import identifier

KEY = "_key"
"""A column of every table: a hash by which a run finds the row again."""
Columns = dict[str, str]
"""The DuckDB type of each, or JSON."""

# PostgreSQL can hold no NUL. In JSON, an escaped backslash must not be taken for the start of another escape.
_TEXT = "replace({}, chr(0), '\ufffd')"
_JSON = r"replace(replace({}::varchar, '\\', '\u005c'), '\u0000', '\ufffd')"
_TYPES = {
    "VARCHAR": ("text", _TEXT),
    "VARCHAR[]": ("text[]", f"list_transform({{}}, lambda item: {_TEXT.format('item')})"),
    "JSON": ("jsonb", _JSON),
    "MAP(VARCHAR, VARCHAR)": ("jsonb", _JSON.format("to_json({})")),
    "BOOLEAN": ("boolean", "{}"),
    "INTEGER": ("integer", "{}"),
    "BIGINT": ("bigint", "{}"),
    "UBIGINT": ("bigint", "{}::bigint"),
    "DOUBLE": ("double precision", "{}"),
    "DECIMAL(38,9)": ("numeric(38,9)", "{}::decimal(38, 9)"),
    "DATE": ("date", "{}"),
    "TIMESTAMP WITH TIME ZONE": ("timestamp with time zone", "{}"),
    "INTERVAL": ("interval", "{}"),
}


def postgres_type(duckdb_type: str) -> str:
    return _TYPES[duckdb_type][0]


def sent(columns: Mapping[str, str]) -> str:
    """A select list with the values as PostgreSQL gets them."""
    return ", ".join(
        f"{_TYPES[kind][1].format(identifier(name))} as {identifier(name)}" for name, kind in columns.items()
    )


def key_of(names: Iterable[str]) -> str:
    return f"unhex(md5(json_array({', '.join(map(identifier, names))})::varchar))"


def checksum(columns: Mapping[str, str], *, has_sums: bool) -> str:
    """An aggregate that is the same over rows as they are sent and as they are read back.

    Sums of fractions differ in their last digits with the order of adding, so only seven digits of those count. The
    offset keeps the same from happening around 0.
    """
    forms = {
        # jsonb sorts the keys, and writes a large number out in full.
        "jsonb": r"regexp_replace(json_normalize({}), '([:,\[])-?(\d{{16,}}[\d.]*|[\d.]+e\+?\d+)', '\1large', 'g')",
        "numeric(38,9)": "{}::decimal(38, 9)",
        "double precision": "try_cast({} + 1 / pi() as float)" if has_sums else "{}",
    }
    items = (forms.get(postgres_type(kind), "{}").format(identifier(name)) for name, kind in columns.items())
    return f"coalesce(sum(hash(json_array({', '.join(items)})::varchar)), 0)"
