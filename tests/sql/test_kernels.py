"""A kernel's build number decides only against a bound of the same numbering."""

import pytest

import nodeledger
from tests.support.nodes import node, put

pytestmark = pytest.mark.filterwarnings("ignore::nodeledger.errors.IncompleteAnswerWarning")
KERNELS = {
    "generic-old": "6.8.0-59-generic",
    "generic-fixed": "6.8.0-60-generic",
    "aws-old": "6.8.0-1021-aws",
    "aws-fixed": "6.8.0-1030-aws",
    "azure": "6.8.0-1041-azure",
    "earlier": "5.15.0-1068-gke",
    "later": "6.11.0-1010-aws",
}
COMPARISONS = [
    ("6.8.0-59-generic", "6.8.0-60", -1),
    ("6.8.0-60-generic", "6.8.0-60.63", 0),
    ("6.8.0-60-generic", "6.8.0-60.63~22.04.1", 0),
    ("6.8.0-100-generic-64k", "6.8.0-60-generic", 1),
    ("6.8.0-1021-aws", "6.8.0-60", None),
    ("6.8.0-1021-aws", "6.8.0-60-generic", None),
    ("6.8.0-60-generic", "6.8.0-1029-aws", None),
    ("6.8.0-60-generic", "6.8.0-1029", None),
    ("6.8.0-1030-gke", "6.8.0-1029", None),
    ("6.8.0-1030-gke", "6.8.0-1029-aws", None),
    ("6.8.0-1021-aws", "6.8.0-1029-aws", -1),
    ("6.8.0-1029-aws", "6.8.0-1029.31-aws", 0),
    ("6.8.0-060800-generic", "6.8.0-60", None),
    ("5.14.0-427.28.1.el9_4.x86_64", "5.14.0-427.28.1.el9_4", 0),
    ("5.14.0-427.28.1.el9_4.aarch64+64k", "5.14.0-427.31.1", -1),
    ("5.14.0-570.12.1.el9_6.x86_64", "5.14.0-427.70.1.el9_4", None),
    ("3.10.0-957.1.3.el7.x86_64", "3.10.0-693.50.3.el7", None),
    ("4.18.0-147.8.1.el8_1.x86_64", "4.18.0-25", None),
    ("5.10.223-211.872.amzn2.x86_64", "5.10.223-212.873.amzn2", -1),
    ("5.10.223-212.873.amzn2.aarch64", "5.10.223-212.873.amzn2.x86_64", 0),
    ("5.10.223-211.872.amzn2.x86_64", "5.10.223-1", None),
    ("5.10.223-211.872.amzn2.x86_64", "5.10.0-32", None),
    ("6.6.64.2-9.azl3", "6.6.64.2-10.azl3", -1),
    ("6.1.0-28-cloud-amd64", "6.1.0-21-arm64", 1),
    ("6.1.0-18-amd64", "6.1.0-21", -1),
    ("6.5.0-5-amd64", "6.5.0-44", None),
    ("6.1.0-28-amd64", "6.1.100", None),
    ("6.1.0-28-amd64", "6.1.119-1", None),
    ("5.15.133+", "5.15.0-160", None),
    # The upstream version settles these.
    ("6.8.0-1021-aws", "6.8", 0),
    ("6.8.0-1021-aws", "6.8.0", 0),
    ("6.8.0-1021-aws", "6.9.3", -1),
    ("6.11.0-1010-aws", "6.8.0-60", 1),
    ("5.14.0-427.28.1.el9_4.x86_64", "5.15.0-160", -1),
    ("5.10.223-211.872.amzn2.x86_64", "5.10.230", -1),
    ("5.10.245-241.976.amzn2.x86_64", "5.10.223-212.873", 1),
    ("6.1.85+", "6.1.100", -1),
    ("6.8.0-rc3", "6.8.0", -1),
    ("10.0.17763.5329", "10.0.17763.5458", -1),
]


def record(w):
    put(w, "c", 0, [node(name, info={"kernelVersion": kernel}) for name, kernel in KERNELS.items()])


def test_what_compares(ask):
    values = ", ".join(f"('{kernel}', '{bound}')" for kernel, bound, _ in COMPARISONS)
    assert ask(f"select a, b, compare_software('kernel', a, b) from (values {values}) as pairs (a, b)") == COMPARISONS


def test_a_tag_that_looks_like_a_kernel_is_none(ask):
    assert ask("select compare_software('image', '3.6.0-1', '3.6.4')") == [(-1,)]


@pytest.mark.parametrize(
    ("affected", "is_certain"),
    [
        (">=6.8,<6.8.0-60", {"generic-old": True, "aws-old": False, "aws-fixed": False, "azure": False}),
        (">=6.8,<6.8.0-1029-aws", {"aws-old": True, "generic-old": False, "generic-fixed": False, "azure": False}),
        (">=6.8,<6.8.0-60 || >=6.8,<6.8.0-1029-aws", {"generic-old": True, "aws-old": True, "azure": False}),
        (">=6.8.0-1010,<6.8.0-1029-aws", dict.fromkeys(["aws-old", "generic-old", "generic-fixed", "azure"], False)),
        (">=6.8,<6.9 || >=6.8,<6.8.0-60", {name: True for name in KERNELS if name not in ("earlier", "later")}),
        (">=5.15.100,<5.15.150", {"earlier": False}),
        ("<6.1", {"earlier": True}),
    ],
)
def test_who_is_listed(recorded, affected, is_certain):
    rows = nodeledger.report("exposure", recorded, component="kernel", affected=affected)
    assert dict(rows.select("node_name, is_certain").fetchall()) == is_certain


def test_below_keeps_the_other_flavours(recorded):
    rows = nodeledger.report("software", recorded, component="kernel", below="6.8.0-60").select("version").fetchall()
    assert set(KERNELS.values()) - {version for (version,) in rows} == {"6.8.0-60-generic", "6.11.0-1010-aws"}
