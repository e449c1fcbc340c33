"""import-advisories: its sources, and what replaces what."""

import json
import subprocess
import zipfile
from pathlib import Path

import pytest

import nodeledger
from nodeledger.config import Config
from nodeledger.extract.advisories import download, records
from nodeledger.warehouse.location import Warehouse
from tests.support.advisories import CONTAINERD, advise, affected, osv
from tests.support.gateway import serving
from tests.support.nodes import load, node, put, rows

EXPOSED = "select advisory, severity, fixed_version from node_vulnerabilities order by all"
NAMES = "select advisory from advisories order by all"
GOOD = osv("GOOD", affected(fixed="1.34.0"))
LATER = "2026-02-01T00:00:00.123456789Z"


def save(name, record, encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(json.dumps(record, indent=1), encoding, newline="\r\n")
    return name


def zipped(name, **members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, record in members.items():
            archive.writestr(f"{member}.json", json.dumps(record))
    return name


@pytest.fixture
def fleet(warehouse):
    put(warehouse, "c", 0, [node("a")])
    load(warehouse, Config(duckdb="none"))
    return warehouse


def test_files_folders_and_zips_as_they_are_saved(run, warehouse):
    def named(name):
        return GOOD | {"id": name}

    save("db/ID/bom.json", named("BOM"), "utf-8-sig")
    save("db/utf16.JSON", named("UTF16"), "utf-16")
    save("db/index/vulns.json", [{"id": "BOM", "modified": LATER}])
    save("db/.git/config.json", "no record")
    zipped("db/inner.zip", a=named("INNER"), b=osv("OTHER", affected("golang.org/x/net")), **{"__MACOSX/._a": 1})
    result = run("import-advisories", "db", zipped("all", a=named("ZIP")), save("api.json", {"vulns": [named("API")]}))
    assert rows(warehouse, NAMES) == [("API",), ("BOM",), ("INNER",), ("UTF16",), ("ZIP",)]
    assert "5 new, 1 about other software" in result.stderr


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"id": "BAD", "affected": []}, "(BAD): Object missing required field `modified`"),
        (osv("BAD", affected(fixed="soon")), '(BAD): "soon" is not a version of kubelet'),
        (osv("BAD", affected(fixd="1.2.3")), 'has the event "fixd"'),
        (osv("BAD", affected(), severity=[{"type": "CVSS_V3", "score": "9.8"}]), "is not a vector of CVSS 3"),
        (osv("BAD", affected() | {"versions": 3}), "(BAD): Expected `array"),
        ("text", "it is not an OSV record"),
    ],
)
def test_a_bad_record_is_named_and_skipped(cli, warehouse, bad, cause):
    result = cli("import-advisories", zipped("all.zip", bad=bad, good=GOOD))
    assert (result.exit_code, "all.zip, bad.json" in result.stderr, cause in result.stderr) == (3, True, True)
    assert rows(warehouse, NAMES) == [("GOOD",)]


def test_a_source_that_cannot_be_read_changes_nothing_and_stops_no_other(cli, warehouse, monkeypatch):
    Path("cut.zip").write_bytes(Path(zipped("all.zip", a=GOOD)).read_bytes()[:-30])
    Path("empty").mkdir()
    for source, cause in (("cut.zip", "cut off"), ("none.json", "No such file"), ("empty", "no OSV record")):
        result = cli("import-advisories", source)
        assert (result.exit_code, cause in result.stderr, warehouse.exists()) == (1, True, False)
    assert cli("import-advisories").exit_code == 2
    assert cli("import-advisories", "cut.zip", "all.zip").exit_code == 3
    assert rows(warehouse, "select parse_filename(source), records from imported_sources") == [("all.zip", 1)]
    monkeypatch.setattr(records, "MAX_FILE", 50)
    assert "over the limit of 50 bytes" in cli("import-advisories", "all.zip").stderr


@pytest.mark.with_facts
def test_a_newer_record_replaces_an_older_one_in_any_order_and_a_withdrawn_one_stops_counting(fleet):
    first, newer = osv("GO-1", affected(fixed="1.34.0")), osv("GO-1", affected(fixed="1.34.1"), modified=LATER)
    alias = osv("GHSA-1", affected(CONTAINERD, fixed="1.0.0"), aliases=["GO-1", "CVE-1"], rated="high")
    assert advise(fleet, newer, first).counts == {"new": 1}
    assert (advise(fleet, first).counts, rows(fleet, EXPOSED)) == ({"older": 1}, [("GO-1", "unknown", "1.34.1")])
    advise(fleet, alias)
    assert rows(fleet, EXPOSED) == [("CVE-1", "high", "1.34.1")]
    files = Warehouse(fleet).manifest().files
    assert advise(fleet, alias, newer).counts == {"unchanged": 2}
    assert [
        name for name, now in Warehouse(fleet).manifest().files.items() if now != files[name] and "advisor" in name
    ] == []
    advise(fleet, osv("ELSEWHERE", affected(fixed="1.2.0")))
    assert Warehouse(fleet).manifest().files["node_vulnerabilities"] == files["node_vulnerabilities"]
    advise(fleet, osv("GHSA-1", affected("golang.org/x/net"), modified=LATER))
    assert rows(fleet, EXPOSED) == [("GO-1", "unknown", "1.34.1")]
    advise(fleet, {"id": "GO-1", "modified": "2026-03-01T00:00:00Z", "withdrawn": "2026-03-01T00:00:00Z"})
    advise(fleet, newer)
    assert (rows(fleet, EXPOSED), nodeledger.verify(fleet)) == ([], [])


def test_a_version_that_arrives_later_is_matched_in_its_own_load(fleet):
    undated = osv("NEW", affected(introduced="1.34.0", fixed="1.34.1"), modified="0001-01-01T00:00:00Z")
    assert [advise(fleet, undated).counts for _ in range(2)] == [{"new": 1}, {"unchanged": 1}]
    put(fleet, "c", 1, [node("a", info={"kubeletVersion": "v1.34.0"}), node("b", info={"kubeletVersion": "v1.34.0"})])
    load(fleet)
    assert rows(fleet, EXPOSED) == [("NEW", "unknown", "1.34.1")] * 2
    assert rows(fleet, "select version from software_matches") == [("v1.34.0",)]


@pytest.mark.with_facts
def test_damage_holds_up_no_snapshot_and_is_never_shown_as_clean(fleet):
    def damage(table):
        (path := fleet / Warehouse(fleet).manifest().current(table)[0].name).write_bytes(path.read_bytes()[:-9])

    advise(fleet, GOOD)
    damage("software_matches")
    put(fleet, "c", 30, [node("a")])
    assert (load(fleet).warnings, rows(fleet, EXPOSED)) == ([], [("GOOD", "unknown", "1.34.0")])
    damage("advisory_ranges")
    put(fleet, "c", 31, [node("a", info={"kubeletVersion": "v1.33.4"})])
    assert "not compared with the advisories" in load(fleet).warnings[0]
    assert rows(fleet, "select software, is_covered from advisory_coverage where component = 'kubelet'") == [
        ("v1.33.4", False)
    ]
    load(fleet)  # It starts the comparison again, and fails again.
    assert {each.table for each in nodeledger.verify(fleet)} == {"advisory_ranges"}
    assert not Warehouse(fleet).manifest().has_rows("node_vulnerabilities")


def test_only_a_named_https_url_is_downloaded_and_its_secrets_are_not_kept(cli, fleet, monkeypatch):
    new = "req -x509 -newkey rsa:2048 -nodes -subj /CN=p -addext subjectAltName=IP:127.0.0.1 -keyout key -out ca"
    subprocess.run(["openssl", *new.split()], check=True, capture_output=True)
    content, asked = Path(zipped("all.zip", a=GOOD)).read_bytes(), []

    def answer(request):
        asked.append(request.path)
        moves = {"/moved": "/all.zip", "/plain": url.replace("https", "http")}
        if request.path in moves:
            return 302, {"location": moves[request.path]}, b""
        return (200, {}, content) if request.path.startswith("/all.zip") else (404, {}, b"")

    def refusal(source):
        result = cli("import-advisories", source)
        assert (result.exit_code, "hunter2" in result.stderr) == (1, False)
        return result.stderr

    with serving(answer, ("ca", "key")) as url:
        secret = f"{url.replace('//', '//me:hunter2@')}/all.zip?token=hunter2"
        assert "certificate is not trusted" in refusal(secret)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", "ca")
        assert "not an https URL" in refusal(secret.replace("https", "http"))
        assert "redirects to a URL that is not https" in refusal(f"{url}/plain")
        assert "status 404" in refusal(f"{url}/gone?token=hunter2")
        Path("nodeledger.toml").write_text(f'advisories = ["{secret}", "{url}/moved"]\nduckdb = "none"')
        asked.clear()
        assert (cli("load").exit_code, cli("report", "vulnerabilities").exit_code, asked) == (0, 0, [])
        assert cli("import-advisories").exit_code == 0
        monkeypatch.setattr(download, "MAX_DOWNLOAD", 10)
        assert "over the limit of 10 bytes" in refusal(secret)
    assert "the download failed" in refusal(secret)
    assert rows(fleet, "select source from imported_sources order by all") == [(f"{url}/all.zip",), (f"{url}/moved",)]
    assert rows(fleet, NAMES) == [("GOOD",)]
