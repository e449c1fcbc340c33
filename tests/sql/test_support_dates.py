"""Whose dates of support count, and importing newer ones."""

import json
import shutil
from datetime import date, timedelta
from pathlib import Path

import pytest

import nodeledger
from nodeledger.times import now
from tests.support.nodes import node, put, rows
from tests.support.views import ago

HEADER = "service,version,end_of_life,end_of_extended_support\n"


def record(w):
    for cluster, kubelet, server, labels in (
        ("eks", "v1.33.3-eks-3025e55", "v1.33.3-eks-3025e55", {}),
        ("gke-file", "v1.33.3-gke.1308000", None, {}),
        ("aks", "v1.33.3", "v1.33.3", {"kubernetes.azure.com/cluster": "MC_x"}),
        ("own", "v1.33.3-eks-3025e55", "v1.33.3", {}),
    ):
        put(w, cluster, ago(0), [node("a", labels=labels, info={"kubeletVersion": kubelet})], server_version=server)


def day(ahead):
    return now().date() + timedelta(days=ahead)


def test_each_cluster_has_its_services_dates(figures):
    assert sorted(figures("upgrades", "cluster service end_of_life end_of_extended_support")) == [
        ("aks", "aks", date(2026, 7, 31), date(2027, 7, 31)),
        ("eks", "eks", date(2026, 7, 29), date(2027, 7, 29)),
        ("gke-file", "gke", date(2026, 8, 3), None),
        ("own", "upstream", date(2026, 6, 28), None),
    ]


def test_imported_dates_replace_the_built_in_ones_and_tell_standard_from_extended(recorded, warehouse, run, figures):
    shutil.copytree(recorded, warehouse)
    sheet = f"{HEADER}GKE,v1.33,{day(-100)},\naks,1.33,{day(-9)},{day(-1)}\nupstream,1.33,{day(31):%d.%m.%Y},\n"
    Path("dates.csv").write_text(sheet.replace(",", ";"), "utf-16")
    releases = [{"name": "1.33", "eolFrom": str(day(-1)), "eoesFrom": str(day(0))}, {"name": "1.99", "eolFrom": None}]
    Path("eks").write_text(json.dumps({"result": {"name": "amazon-eks", "releases": releases}}))
    run("import-support-dates", "dates.csv", "eks")
    assert sorted(figures("upgrades", "cluster support is_end_of_life status", warehouse)) == [
        ("aks", "ended", True, "end_of_life"),
        ("eks", "extended", False, "extended_support"),
        ("gke-file", "extended", False, "extended_support"),
        ("own", "standard", False, "ok"),
    ]
    details = {each.cluster: each.detail for each in nodeledger.check(warehouse, "end_of_life", dry_run=True).findings}
    assert (set(details), details["eks"]) == (
        {"aks", "eks", "gke-file"},
        f"EKS's standard support for v1.33.3-eks-3025e55 ended on {day(-1)}, and extended support ends on {day(0)}",
    )
    assert rows(warehouse, "select count(*) from support_dates where is_imported") == [(4,)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{HEADER}oke,1.33,2027-01-01,", 'line 2: there is no service "oke"'),
        (f"{HEADER}eks,1.3,2027-01-01,", "a spreadsheet may have cut"),
        (f"{HEADER}eks,1.33,03/04/2027,", "could be 2027-03-04 or 2027-04-03"),
        (f"{HEADER}eks,1.33,2027-01-01,2026-01-01", "ends before"),
        (f"{HEADER}eks,1.33,2027-01-01,\neks,1.33,2027-01-02,", "is there twice"),
        (HEADER, "it has no dates"),
        ("cycle,eol\n", "it has no column"),
        ('[{"cycle": "1.33"}]', "version 1 of endoflife.date's API"),
    ],
)
def test_a_file_that_is_not_clear_is_refused(cli, warehouse, content, cause):
    Path("dates.csv").write_text(content)
    result = cli("import-support-dates", "dates.csv")
    assert (result.exit_code, cause in result.stderr, warehouse.exists()) == (1, True, False), result.stderr
