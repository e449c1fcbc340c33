"""A kind is a declaration, which everything else reads."""

import ast
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest

from nodeledger.config import Config
from nodeledger.kinds import KINDS, PRIMARY, default_kinds
from tests.support.apiserver import PROGRAMS

ROOT = Path(__file__).parents[3]


@pytest.mark.slow
@pytest.mark.skipif(not all(map(shutil.which, PROGRAMS)), reason="kube-apiserver and etcd are not on PATH")
def test_kinds_and_columns_that_only_the_tests_declare_go_through_every_command(tmp_path):
    options = ["-q", "-p", "tests.pipelines.kinds.declarations", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/run"]
    command = [sys.executable, "-m", "pytest", *options, Path(__file__).with_name("with_declarations.py")]
    environment = os.environ | {"NODELEDGER_REFUSE_SKIPS": "1"}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


def test_no_code_outside_the_declarations_compares_with_a_kinds_name():
    source = ROOT / "pipelines" / "nodeledger"
    found = [
        f"{file.relative_to(source)}:{value.lineno}"
        for file in source.rglob("*.py")
        if not {"kinds", "demo"} & set(file.relative_to(source).parts)  # The demo plays the API server.
        for test in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(test, ast.Compare | ast.MatchValue | ast.Subscript)
        for value in ast.walk(test)
        if isinstance(value, ast.Constant) and value.value in KINDS
    ]
    assert found == []


def test_the_shipped_rbac_is_that_of_the_default_kinds(cli):
    assert (ROOT / "deploy/rbac/rbac.yaml").read_text() == cli("schema", "rbac").stdout


def test_extra_kinds_add_to_the_defaults_or_to_the_exact_list():
    assert Config(extra_kinds=["Node"]).collected_kinds == default_kinds()
    assert Config(kinds=["Node"], extra_kinds=["NodePool"]).collected_kinds == ["Node", "NodePool"]


def test_an_allow_list_passes_through_lists_and_keeps_nothing_of_an_unexpected_shape():
    kind = replace(PRIMARY, allow=("spec.parts.size", "metadata.labels[example.com/a]", "status", "status.phase"))
    document = {
        "metadata": {"name": "a", "labels": {"example.com/a": "1", "example.com/b": "secret"}},
        "spec": {"parts": [{"size": {"x": 1}, "env": "secret"}, "secret"], "other": "secret"},
        "status": {"any": "thing"},
    }
    assert json.loads(bytes(kind.extract(msgspec.Raw(json.dumps(document))))) == {
        "metadata": {"name": "a", "labels": {"example.com/a": "1"}},
        "spec": {"parts": [{"size": {"x": 1}}, None]},
        "status": {"any": "thing"},
    }
