"""Distributions that DuckDB lacks, from SciPy, as SQL functions. SciPy is imported only for a query that names one."""

from collections.abc import Callable
from typing import Any

from nodeledger.warehouse.engine import Connection

_FUNCTIONS = {"poisson_quantile": ("poisson", "ppf"), "beta_cdf": ("beta", "cdf"), "beta_quantile": ("beta", "ppf")}
"""Each with its distribution and method. It takes a value, and then the distribution's parameters."""


def named_in(sql: str) -> set[str]:
    return {name for name in _FUNCTIONS if f"{name}(" in sql}


def register(connection: Connection, name: str) -> None:
    import pyarrow as pa
    from duckdb.func import PythonUDFType
    from duckdb.sqltypes import DOUBLE
    from scipy import stats

    family, method = _FUNCTIONS[name]
    distribution = getattr(stats, family)

    def apply(*columns: Any) -> Any:
        return pa.array(getattr(distribution, method)(*(column.to_numpy() for column in columns)))

    # DuckDB counts a function's arguments by its signature.
    signatures: list[Callable[..., Any]] = [lambda x, a: apply(x, a), lambda x, a, b: apply(x, a, b)]
    types: list[Any] = [DOUBLE] * (distribution.numargs + 1)
    connection.create_function(name, signatures[distribution.numargs - 1], types, DOUBLE, type=PythonUDFType.ARROW)
