"""Which versions a record holds, and how certainly."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodeledger.advisories.aliases import advisory_names
from nodeledger.advisories.osv import read_record
from tests.support.advisories import CONTAINERD, KUBELET, VECTORS, affected, osv, verdict

NO_END = "the range has no fix and no last affected version"
WHOLE = "the record is for all of Kubernetes"
BUILD = "a provider's build may have a backport"
UNCLEAR = "the node's version cannot be compared"
JAMMY, RHCOS = "Ubuntu 22.04.4 LTS", "Red Hat Enterprise Linux CoreOS 416.94"
STAGES = ["-alpha.2", "-alpha.10", "-beta.0", "-rc.1", ""]

versions = st.tuples(st.sampled_from([2, 9, 10]), st.sampled_from([0, 2, 11]), st.integers(0, len(STAGES) - 1))
LOWEST = ()


def text(version):
    return f"1.{version[0]}.{version[1]}{STAGES[version[2]]}" if version else "0"


@st.composite
def ranges(draw):
    """Events in any order. Which of two at one version comes first is not defined, so no two share one."""
    kinds = st.sampled_from(["introduced", "introduced", "fixed", "fixed", "last_affected", "limit"])
    events = draw(st.dictionaries(versions, kinds, max_size=6)) | {draw(st.just(LOWEST) | versions): "introduced"}
    return draw(st.permutations(list(events.items())))


def is_affected(version, all_ranges, listed):
    """OSV's rules as its schema words them, over tuples."""
    for events in all_ranges:
        is_open = False
        for at, kind in sorted(events):
            if kind == "introduced" and version >= at:
                is_open = True
            elif (kind == "fixed" and version >= at) or (kind == "last_affected" and version > at):
                is_open = False
        limits = [at for at, kind in events if kind == "limit"]
        if is_open and (not limits or any(version < limit for limit in limits)):
            return True
    return version in listed


@settings(max_examples=300)
@given(st.lists(ranges(), max_size=2), st.lists(versions, max_size=2), st.lists(versions, min_size=8, max_size=8))
def test_the_matcher_agrees_with_a_plain_evaluator(all_ranges, listed, running):
    given_ranges = [{"type": "SEMVER", "events": [{kind: text(at)} for at, kind in events]} for events in all_ranges]
    record = osv("X", affected(versions=list(map(text, listed))) | {"ranges": given_ranges})
    for version in {*running, *listed, *(at for events in all_ranges for at, _ in events if at)}:
        found = verdict(record, "kubelet", f"v{text(version)}")
        assert bool(found) == is_affected(version, all_ranges, listed), text(version)
        if found and found[0]:
            [fix] = {at for events in all_ranges for at, kind in events if kind == "fixed" and text(at) == found[0]}
            assert (fix > version, found[1]) == (True, None)


SAMPLES = {
    "CVE-2020-8551": [
        ("v1.15.7", ("1.15.10", None)),
        ("v1.17.1", ("1.17.3", None)),
        ("v1.16.7", None),
        ("v1.14.2", None),
    ],
    "CVE-2023-2431": [
        ("v1.7.2", ("1.24.14", None)),
        ("v1.27.1-eks-2f008fe", ("1.27.2", BUILD)),
        ("v1.27.2-eks-2f008fe", None),
        ("v1.26.5-gke.1200", None),
    ],
    "GO-2025-3521": [("v1.35.0", (None, f"{WHOLE}; {NO_END}"))],
    "GO-2025-3522": [("v1.30.0", None), ("v1.30.0 windows", ("1.30.9", WHOLE)), ("v1.30.9 windows", None)],
    "GO-2025-3528": [
        ("containerd://1.7.20", ("1.7.27", None)),
        ("containerd://1.7.20-1", ("1.7.27", BUILD)),
        ("containerd://1.7.27", None),
        ("containerd://1.6.38", None),
        ("containerd://2.0.3", ("2.0.4", None)),
        ("cri-o://1.7.20", None),
    ],
    "GO-2025-4100": [
        ("containerd://1.7.29", None),
        ("containerd://2.2.0-rc.1", ("2.2.0", None)),
        ("containerd://2.0.7", None),
        ("containerd://2.2.1", None),
    ],
    "GO-2026-5064": [
        ("containerd://1.7.20", (None, NO_END)),
        ("containerd://2.0.6", None),
        ("containerd://2.2.1", ("2.2.5", None)),
    ],
    "USN-7072-2": [
        (f"5.15.0-1067-gke {JAMMY}", ("5.15.0-1068.74", None)),
        (f"5.15.0-1068-gke {JAMMY}", None),
        (f"5.15.0-1067-azure {JAMMY}", None),
        (f"5.15.0-91-generic {JAMMY}", None),
        ("5.15.0-1067-gke Ubuntu 20.04.6 LTS", None),
    ],
}


def test_every_sample_record(corpus):
    records = {path.stem: json.loads(path.read_bytes()) for path in (corpus.parent / "samples/osv").iterdir()}
    assert set(records) == set(SAMPLES)
    for name, cases in SAMPLES.items():
        for running, expected in cases:
            component = "kubelet" if running[0] == "v" else "runtime" if "://" in running else "kernel"
            assert verdict(records[name], component, *running.split(" ", 1)) == expected, (name, running)
    read = {name: read_record(json.dumps(record).encode())[0] for name, record in records.items()}
    assert {name: (each.severity, bool(each.published_at)) for name, each in read.items()} == {
        "CVE-2020-8551": ("medium", True),
        "CVE-2023-2431": ("low", True),
        "USN-7072-2": ("high", True),
        **{name: (None, False) for name in SAMPLES if name.startswith("GO-")},
    }


def ubuntu(package, fixed, release="22.04:LTS", **more):
    return affected(package, f"Ubuntu:{release}", **({"fixed": fixed} if fixed else {}), **more)


AZURE = [ubuntu("linux-azure", "5.15.0-1071.80"), ubuntu("linux-azure-6.5", "6.5.0-1020.21~22.04.1")]
BOOKWORM, TRIXIE = "Debian GNU/Linux 12 (bookworm)", "Debian GNU/Linux 13 (trixie)"
EUS = affected("kernel", "Red Hat:rhel_eus:9.4::baseos", fixed="0:5.14.0-427.40.1.el9_4")
LATER = affected("kernel", "Red Hat:enterprise_linux:9::baseos", fixed="0:5.14.0-503.11.1.el9_5")


@pytest.mark.parametrize(
    ("entries", "kernel", "system", "expected"),
    [
        (AZURE, "5.15.0-1070-azure", JAMMY, ("5.15.0-1071.80", None)),
        (AZURE, "5.15.0-1071-azure", JAMMY, None),
        (AZURE, "6.5.0-1019-azure", JAMMY, ("6.5.0-1020.21~22.04.1", None)),
        (AZURE, "5.15.0-1070-azure-fde", JAMMY, None),
        ([ubuntu("linux-azure", None, versions=["5.15.0-1003.4"])], "6.5.0-1019-azure", JAMMY, None),
        ([ubuntu("linux-azure", None, versions=["5.15.0-1003.4"])], "5.15.0-1070-azure", JAMMY, (None, NO_END)),
        (
            [ubuntu("linux-hwe-6.8", "6.8.0-45.45~22.04.1")],
            "6.8.0-40-generic-64k",
            JAMMY,
            ("6.8.0-45.45~22.04.1", None),
        ),
        (
            [ubuntu("linux", "5.4.0-220.240", "Pro:20.04:LTS")],
            "5.4.0-99-generic",
            "Ubuntu 20.04",
            ("5.4.0-220.240", None),
        ),
        ([ubuntu("linux-firmware", "20220329")], "5.15.0-91-generic", JAMMY, None),
        ([affected("linux", "Debian:12", fixed="6.1.119-1")], "6.1.0-28-cloud-amd64", BOOKWORM, ("6.1.119-1", UNCLEAR)),
        ([affected("linux", "Debian:12", fixed="5.18.2-1")], "6.1.0-28-amd64", BOOKWORM, None),
        ([affected("linux", "Debian:12", fixed="0")], "6.1.0-28-amd64", BOOKWORM, None),
        ([affected("linux", "Debian:12")], "6.12.54-linuxkit", BOOKWORM, None),
        ([affected("linux", "Debian:13", fixed="6.12.41-1")], "6.12.38+deb13-amd64", TRIXIE, ("6.12.41-1", None)),
        ([affected("linux", "Debian:13", fixed="6.12.41-1")], "6.12.41+deb13-amd64", TRIXIE, None),
        ([EUS], "5.14.0-427.28.1.el9_4.x86_64", RHCOS, ("0:5.14.0-427.40.1.el9_4", None)),
        ([EUS], "5.14.0-427.40.1.el9_4.x86_64", RHCOS, None),
        ([EUS], "5.14.0-284.30.1.el9_2.x86_64", RHCOS, None),
        ([EUS], "5.14.0-427.28.1.el9_4.x86_64", "Rocky Linux 9.4 (Blue Onyx)", None),
        (
            [LATER],
            "5.14.0-427.28.1.el9_4.x86_64",
            RHCOS,
            ("0:5.14.0-503.11.1.el9_5", "the fix is for another minor release, and may have a backport"),
        ),
        (
            [affected("kernel", "Azure Linux:3", fixed="6.6.57.1-5")],
            "6.6.57.1-4.azl3",
            "Microsoft Azure Linux 3.0",
            ("6.6.57.1-5", None),
        ),
        (
            [affected("kernel", "Azure Linux:3", fixed="6.6.57.1-5.azl3")],
            "6.6.57.1-5.azl3",
            "Microsoft Azure Linux 3.0",
            None,
        ),
    ],
)
def test_a_kernel_matches_its_own_distribution_release_and_flavour(entries, kernel, system, expected):
    assert verdict(osv("X", *entries), "kernel", kernel, system) == expected


FOR_WINDOWS = affected(fixed="1.31.0", details={"imports": [{"path": "p", "goos": ["windows"]}]})


@pytest.mark.parametrize(
    ("entry", "running", "expected"),
    [
        (affected(fixed="1.31.0"), "kubelet unknown", ("1.31.0", UNCLEAR)),
        (affected(fixed="1.31.0"), "kubelet v0.0.0-master+$Format:%H$", ("1.31.0", UNCLEAR)),
        (affected(introduced="0.30.0", fixed="0.30.3"), "kubelet v1.30.2", ("1.30.3", None)),
        (affected(last_affected="1.30.2"), "kubelet v1.30.2", (None, None)),
        (affected(limit="1.31.0"), "kubelet v1.30.2", (None, NO_END)),
        (affected(fixed="1.31.0"), "kubelet v1.30.2+k3s1", ("1.31.0", BUILD)),
        (FOR_WINDOWS, "kubelet v1.30.0 linux", None),
        (FOR_WINDOWS, "kubelet v1.30.0 windows", ("1.31.0", None)),
        (
            FOR_WINDOWS,
            "kubelet v1.30.0 unknown",
            ("1.31.0", "the record is for windows, and the node's system is unknown"),
        ),
        (affected(CONTAINERD), "runtime containerd://2.0.0", None),
        (affected(f"{CONTAINERD}/v2", fixed="2.0.4"), "runtime containerd://1.7.0", None),
        (affected(f"{CONTAINERD}/v2", fixed="2.0.4"), "runtime containerd://Unknown", ("2.0.4", UNCLEAR)),
        (
            affected("github.com/docker/docker", fixed="19.03.9+incompatible"),
            "runtime docker://19.3.5",
            ("19.03.9", None),
        ),
        (affected("github.com/moby/moby/v2", fixed="2.0.0"), "runtime docker://1.12.6", None),
        (affected("github.com/cri-o/cri-o", fixed="1.29.7"), "runtime cri-o://1.29.6-5.rhaos4.16", ("1.29.7", BUILD)),
    ],
)
def test_what_makes_a_match_certain(entry, running, expected):
    assert verdict(osv("X", entry), *running.split()) == expected


@pytest.mark.parametrize(
    ("summary", "is_for_linux"),
    [
        ("Privilege escalation on Windows nodes", False),
        ("Escape on Windows and Linux hosts", True),
        ("Affects non-Windows nodes", True),
        ("Rate limits reset between windows", True),
    ],
)
def test_a_summary_may_say_that_a_record_is_for_windows_alone(summary, is_for_linux):
    assert bool(verdict(osv("X", affected(), summary=summary), "kubelet", "v1.30.0")) == is_for_linux


pieces = st.sampled_from(
    [*"0159.-+~_ \u0661", "rc", "rc.0", "gke", "el9", "x86_64", "azl3", "deb13", "amd64", "9" * 5000]
)
STARTS = ["v1.30.", "v1.30.1-", "5.15.0-1", "5.14.0-1", "6.1.0-", "6.12.", "containerd://1.7."]
ENDS = ["", "-azure", ".el9_4.x86_64", "-1.azl3", "-amd64", "+deb13-amd64"]
ANY = [affected(fixed="1.31.0"), affected(CONTAINERD, fixed="1.8.0"), *AZURE, LATER]
ANY += [affected("linux", "Debian:12", fixed="6.1.9-1"), affected("kernel", "Azure Linux:3", fixed="6.6.5-1")]


@settings(max_examples=200)
@given(st.sampled_from(STARTS), st.lists(pieces, max_size=3), st.sampled_from(ENDS))
def test_no_version_that_a_node_reports_can_stop_the_matching(start, middle, end):
    systems = [("kernel", name) for name in (JAMMY, RHCOS, BOOKWORM, "Microsoft Azure Linux 3.0")]
    for component, platform in (("kubelet", "linux"), ("runtime", "linux"), *systems):
        found = verdict(osv("X", *ANY), component, start + "".join(middle) + end, platform)
        assert found is None or found[0]


def test_a_range_that_begins_where_another_is_fixed_names_the_later_fix():
    events = [{"introduced": "1.2.0"}, {"fixed": "1.3.0"}, {"introduced": "1.1.0"}, {"fixed": "1.2.0"}]
    record = osv("X", affected() | {"ranges": [{"type": "SEMVER", "events": events}]})
    assert [verdict(record, "kubelet", each) for each in ("v1.1.5", "v1.2.0")] == [("1.3.0", None)] * 2


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, None),
        ({"database_specific": {"severity": "MODERATE"}}, "medium"),
        ({"severity": [{"type": "CVSS_V2", "score": "AV:N/AC:L/Au:N/C:C/I:C/A:C"}]}, "high"),
        (
            {
                "severity": [
                    {"type": "CVSS_V4", "score": "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N"}
                ]
            },
            "critical",
        ),
        (
            {"severity": [{"type": "CVSS_V3", "score": VECTORS["high"]}, {"type": "Ubuntu", "score": "negligible"}]},
            "low",
        ),
    ],
)
def test_severity(fields, expected):
    assert read_record(json.dumps(osv("X", affected(KUBELET), **fields)).encode())[0].severity == expected


def test_aliases_join_records_through_each_other_and_a_cve_names_them():
    aliases = {"GO-1": ["GHSA-a"], "GHSA-b": ["CVE-1"], "GHSA-a": ["CVE-1"], "GO-2": ["GHSA-c"], "USN-1": []}
    assert list(advisory_names(aliases).values()) == ["CVE-1", "CVE-1", "CVE-1", "GO-2", "USN-1"]


def test_the_flaws_that_one_kernel_update_fixes_are_no_aliases():
    record, _ = read_record(json.dumps(osv("USN-1", *AZURE, aliases=["CVE-1", "CVE-2"])).encode())
    assert (record.aliases, record.upstream) == ([], ["CVE-1", "CVE-2"])
