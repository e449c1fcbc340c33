from decimal import Decimal

import pytest

from nodeledger.warehouse.engine import literal
from tests.support.nodes import put


def record(w):
    put(w, "c", 0, [])


def each(ask, expression, cases):
    """The expression's value for each text `x`, read from a column as it is in real use."""
    return dict(ask(f"select x, {expression} from (select unnest([{', '.join(map(literal, cases))}]) as x)"))


CASES = {
    "version_key(x)": {
        "v1.25.8-eks-ec5523e": [1, 25, 8],
        "v1.25.4-gke.2100": [1, 25, 4],
        "v1.34.1+k3s1": [1, 34, 1],
        "v1.27.6+f67aeb3": [1, 27, 6],
        "5.4.0-1103-aws": [5, 4, 0, 1103],
        "containerd://1.7.28": [1, 7, 28],
        "Ubuntu 22.04.5 LTS": [22, 4, 5],
        "25+": [25],
        "latest": None,
        "": None,
    },
    "kubernetes_minor(x)": {"v1.25.8-eks-ec5523e": 25, "1.9": 9, "v0.0.0-master+abc": None, "v0.1.0": None, "": None},
    "quantity(x)": {
        "250m": Decimal("0.25"),
        "16Gi": 16 * 2**30,
        "1.5Ki": 1536,
        "1k": 1000,
        "107374182400m": Decimal("107374182.4"),
        "9007199254740993": 9007199254740993,
        "1E": 10**18,
        "12e-1": Decimal("1.2"),
        ".5": Decimal("0.5"),
        "-1": -1,
        "0.1n": Decimal("1e-9"),
        "1e30": None,
        "1K": None,
        "NaN": None,
        "": None,
    },
    "utc(x)": {"2026-01-02": 24, "2026-01-01 03:00": 3, "2026-01-01T03:00:00Z": 3, "2026-01-01T03:00:00+02:00": 1},
    "utc_day(utc(x))::varchar": {"2026-01-01 23:59": "2026-01-01", "2026-01-02T01:00:00+02:00": "2026-01-01"},
    "hours_between(utc(x), now())": {"now": 0, "90m": 1.5, "200d": 4800},
    "[is_bad_condition(x, status) for status in ['True', 'False', 'Unknown']]": {
        "Ready": [False, True, True],
        "DiskPressure": [True, False, False],
        "NetworkingReady": [False, True, False],
        "SysctlChanged": [None, None, None],
    },
    "image_reference(x).repository": {
        "nginx": "docker.io/library/nginx",
        "index.docker.io/nginx": "docker.io/library/nginx",
        "docker.io/my.team/app": "docker.io/my.team/app",
        "bitnami/redis:7": "docker.io/bitnami/redis",
        "localhost/app:1": "localhost/app",
        "host:5000/app": "host:5000/app",
        "<none>@<none>": None,
        "sha256:abc": None,
    },
}


@pytest.mark.parametrize("expression", CASES)
def test_values(ask, expression):
    assert each(ask, expression, CASES[expression]) == CASES[expression]


def test_versions_sort_as_numbers(ask):
    kernels = ["5.4.0-1103-aws", "5.10.245-241.976.amzn2.x86_64", "5.15.0-91-generic", "5.15.0-160-generic", "6.6.105+"]
    assert ask(f"select x from (select unnest({sorted(kernels)}) as x) order by version_key(x)") == [
        (k,) for k in kernels
    ]


def test_periods_are_half_open_and_may_have_no_end(ask):
    periods = {
        "0, 2, 1, 3": True,
        "0, 1, 1, 2": False,
        "0, null, 5, 6": True,
        "5, null, 0, 5": False,
        "0, null, 9, null": True,
    }
    assert ask(f"select {', '.join(f'periods_overlap({p})' for p in periods)}") == [tuple(periods.values())]
