"""The project as it is installed, and the shape of its source."""

import ast
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "pipelines" / "nodeledger"
HEAVY = {"duckdb", "polars", "pyarrow", "kubernetes", "dagster", "altair", "pandas", "numpy", "boto3", "urllib3"}
# A part imports only from later lines.
LAYERS = [
    {"__init__", "__main__", "definitions"},
    {"cli", "orchestration"},
    {"dashboard", "demo"},
    {"jobs", "checks", "apischema", "postgres"},
    {"analytics"},
    {"maintain"},
    {"load"},
    {"extract", "publish"},
    {"warehouse"},
    {"config"},
    {"custom_kinds", "registry"},
    {"kinds", "advisories"},
    {"flatten"},
    {"formatting", "kind"},
    {"declaration", "tables", "text", "times"},
    {"errors", "package_data"},
]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_imports_point_only_downwards():
    depth = {part: number for number, parts in enumerate(LAYERS) for part in parts}
    for file in SOURCE.rglob("*.py"):
        part = file.relative_to(SOURCE).parts[0].removesuffix(".py")
        for found in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(found, ast.ImportFrom) and found.module.partition(".")[0] == "nodeledger":
                for other in found.module.split(".")[1:2] or [alias.name for alias in found.names]:
                    assert other == part or depth[other] > depth[part], f"{file.relative_to(SOURCE)} imports {other}"


def test_help_loads_no_heavy_library():
    script = "import sys, nodeledger.cli; nodeledger.cli.main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = set(run(sys.executable, "-c", script).splitlines()[-1].split())
    assert "nodeledger.cli.snapshot" in loaded
    assert not loaded & HEAVY


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository with what the wheel is made from, and no stale build folder."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("pipelines", "sql", "schemas"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    for step in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit --no-gpg-sign -m test"):
        run("git", *step.split(), cwd=folder)
    return folder


def test_the_wheel_from_a_git_url_has_every_file_under_one_name_and_runs_outside_the_checkout(checkout, monkeypatch):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", f"git+{checkout.as_uri()}")
    [wheel] = Path().glob("nodeledger-*.whl")
    homes = {"pipelines": "", "sql": "nodeledger/sql/", "schemas": "nodeledger/schemas/"}
    tracked = (name.partition("/") for name in run("git", "ls-files", *homes, cwd=checkout).splitlines())
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert shipped == {homes[top] + rest for top, _, rest in tracked}

    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", "installed", wheel)
    monkeypatch.setenv("PYTHONPATH", str(Path("installed").absolute()))
    assert "installed" in run(sys.executable, "-c", "import nodeledger.sql as s; print(s.__file__)")
    node = '{"kind": "NodeList", "items": [{"metadata": {"name": "a"}}]}'
    run("installed/bin/nodeledger", "import", "-", "--cluster", "c", "--at", "now", input=node)
    assert run("installed/bin/nodeledger", "sql", "select nodes from clusters", "-o", "csv") == "nodes\n1\n"
