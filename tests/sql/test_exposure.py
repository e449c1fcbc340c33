"""Who ran an affected version: ranges as advisories write them, and spells."""

import pytest

import nodeledger
from nodeledger.errors import UsageError
from tests.support.nodes import hour, node, put

pytestmark = pytest.mark.filterwarnings("ignore::nodeledger.errors.IncompleteAnswerWarning")
ADVISORY = [">= 1.7.0, < 1.7.29", ">=2.0.0 <2.0.7", ">=2.1.0-beta.0,<2.1.5"]
RUNTIMES = {
    "patched": ["1.7.29"] * 4,
    "stepped": ["1.7.27", "1.7.28", "1.7.29", "2.0.6"],
    "left": ["2.1.0-rc.1", "2.1.0-rc.1", None, None],
    "silent": [None, None, None, ""],
}
IMAGES = {
    "patched": [[["app:1.11.5", "app:latest", "app@sha256:aa"]]] * 4,
    "stepped": [[["mirror.example/x:1.11.2", "app@sha256:bb"], ["other:1.0"]]] * 2 + [[["app@sha256:cc"]]] * 2,
}


def record(w):
    for at in range(4):
        nodes = [
            node(
                name,
                labels={"team": "a" if at < 1 else "b", "tick": str(at)},
                info={"containerRuntimeVersion": versions[at] and f"containerd://{versions[at]}"},
                images=[{"names": names} for names in IMAGES.get(name, [[]] * 4)[at]],
            )
            for name, versions in RUNTIMES.items()
            if versions[at] is not None
        ]
        put(w, "c", at, nodes)


@pytest.fixture
def spells(recorded):
    def run(columns="node_name, version, started_at, ended_at, ongoing, is_certain", **options):
        options = {"component": "runtime", "affected": ADVISORY} | options
        return nodeledger.report("exposure", recorded, **options).select(columns).fetchall()

    return run


def test_a_row_for_each_node_and_unbroken_spell(spells):
    assert spells() == [
        ("left", "containerd://2.1.0-rc.1", hour(0), hour(2), False, True),
        ("silent", "unknown", hour(3), None, True, False),
        ("stepped", "containerd://1.7.28", hour(0), hour(2), False, True),
        ("stepped", "containerd://2.0.6", hour(3), None, True, True),
    ]
    assert spells("versions")[2] == ("containerd://1.7.27, containerd://1.7.28",)


def test_times_choose_spells_and_do_not_cut_them(spells):
    assert spells("node_name, started_at", at=hour(1.5)) == [("left", hour(0)), ("stepped", hour(0))]
    assert spells("node_name", start=hour(2), stop=hour(2.5)) == []


def test_a_spell_belongs_to_the_label_of_its_time(spells):
    assert spells("started_at, ended_at", label="team=a") == [(hour(0), hour(1))] * 2
    assert spells("label_team, version", by="label:team", stop=hour(1.5))[1::2] == [
        ("a", "containerd://1.7.27"),
        ("b", "containerd://1.7.28"),
    ]


def test_an_image_is_judged_by_any_of_its_tags(spells):
    assert spells(component="image", match="APP", affected="<1.11.5") == [
        ("stepped", "1.11.2", hour(0), hour(2), False, True),
        ("stepped", "sha256:cc", hour(2), None, True, False),
    ]


def test_the_command_takes_several_ranges_and_says_what_numbers_cannot_show(cli, recorded):
    command = ["report", "exposure", "--warehouse", recorded, "-o", "csv", "--component", "runtime", "--affected"]
    result = cli(*command, *ADVISORY)
    assert (len(result.stdout.splitlines()), "backported" in result.stderr) == (5, True)
    assert cli(*command, " || ".join(ADVISORY)).stdout == result.stdout


def test_software_at_a_time(recorded):
    rows = nodeledger.report("software", recorded, component="runtime", at=hour(1), below="2.1.0")
    assert rows.select("version[14:], nodes").fetchall() == [("1.7.28", 1), ("1.7.29", 1), ("2.1.0-rc.1", 1)]


COMPARISONS = [
    ("containerd://1.7.9", "1.7.29", -1),
    ("containerd://1.7.28-1", "1.7.28", 0),
    ("v1.29.3-eks-ae9a62a", "1.29", 0),
    ("v1.29.3+k3s1", "v1.29.3", 0),
    ("1.7", "1.7.0", 0),
    ("1.7", "1.7.29", None),
    ("1.6", "1.7.29", -1),
    ("2.0.7-rc.1", "2.0.7", -1),
    ("2.0.7-rc.1", "2.0", 0),
    ("2.1.0", "2.1.0-beta.0", 1),
    ("2.1.0-rc.2", "2.1.0-rc.10", -1),
    ("v1.30.5-gke.1014001", "1.30.5-gke.1355000", -1),
    ("v1.30.5-eks-ae9a62a", "1.30.5-gke.1355000", None),
    ("v1.30.5-eks-ae9a62a", "v1.30.5-eks-ae9a62a", 0),
    ("v1.30.5+k3s1", "v1.30.5+k3s2", -1),
    ("5.15.0-91-generic", "5.15.0-160", -1),
    ("5.15.0-160-generic", "5.15.0-160", 0),
    ("latest", "1", None),
]


def test_versions_are_compared_as_far_as_the_bound_goes(ask):
    values = ", ".join(f"('{version}', '{bound}')" for version, bound, _ in COMPARISONS)
    assert ask(f"select a, b, compare_versions(a, b) from (values {values}) as pairs (a, b)") == COMPARISONS


@pytest.mark.parametrize(
    "text",
    [
        "<1.7.29,<2.0.7",
        "<1.7.29,>=2.0.0",
        ">=1,<1",
        "1.7.0 - 1.7.29",
        "1.7.0-1.7.29",
        "^1.7",
        "1.7.x",
        "<",
        "=>1",
        "1'",
    ],
)
def test_a_range_that_could_be_misread_is_refused(spells, text):
    with pytest.raises(UsageError, match="Write it like"):
        spells(affected=text)


@pytest.mark.parametrize(
    "flags",
    [[">=1.7.0,<1.7.29"], ["<2.0.7"], ["1.7.29 2.0.7"], ["1.7.0-1.7.29"], ["1.7..2"], ["1.7.29", "--below", "2.0.7"]],
)
def test_below_takes_one_version(cli, recorded, flags):
    result = cli("report", "software", "--warehouse", recorded, "--below", *flags)
    assert (result.exit_code, "report exposure" in result.stderr) == (2, True)
