import json
import re

import pytest

from nodeledger.apischema.history import catalog
from nodeledger.apischema.reference import describe
from tests.support.saved import as_yaml, listed, save

TEXT = {"type": "string"}


def fields(page):
    """Each row's type, required mark and description, by path."""
    lines = (re.split(r"(?<!\\)\|", line)[1:-1] for line in page.splitlines() if line.startswith("| `"))
    return {path.strip("` "): tuple(cell.strip() for cell in cells) for path, *cells in lines}


def test_arrays_maps_enums_and_each_way_to_be_nullable():
    properties = {
        "list": {"type": "array", "items": {"type": "object", "properties": {"id": TEXT}, "required": ["id"]}},
        "map": {"additionalProperties": {"properties": {"at": {"type": "string", "format": "date-time"}}}},
        "mixed": {"type": "array", "items": {"type": ["string", "integer"]}},
        "mode": {"type": "string", "enum": ["on", "off"], "description": "The mode."},
        "draft": {"type": ["string", "null"]},
        "openapi": {"type": "string", "nullable": True},
        "pydantic": {"anyOf": [{"properties": {"id": TEXT}, "required": ["id"]}, {"type": "null"}]},
        "anything": True,
    }
    assert fields(describe({"properties": properties, "required": ["mode"]})) == {
        ".list": ("array of object", "", ""),
        ".list.id": ("string", "yes", ""),
        ".map": ("map of object", "", ""),
        ".map.*.at": ("string (date-time)", "", ""),
        ".mixed": ("array of (string or integer)", "", ""),
        ".mode": ("string", "yes", 'The mode. One of: `"on"`, `"off"`.'),
        ".draft": ("string or null", "", ""),
        ".openapi": ("string or null", "", ""),
        ".pydantic": ("object or null", "", ""),
        ".pydantic.id": ("string", "yes", ""),
        ".anything": ("any", "", ""),
    }


def test_a_field_is_required_by_any_part_of_all_of_but_only_by_every_branch_of_one_of():
    branches = [
        {"properties": {"shape": {"const": name}, size: {"type": "number"}}, "required": ["shape", size]}
        for name, size in (("disc", "radius"), ("cube", "side"))
    ]
    schema = {"allOf": [{"properties": {"id": TEXT}}, {"required": ["id"]}], "oneOf": branches}
    assert fields(describe(schema)) == {
        ".id": ("string", "yes", ""),
        ".shape": ("enum", "yes", 'One of: `"disc"`, `"cube"`.'),
        ".radius": ("number", "", ""),
        ".side": ("number", "", ""),
    }


def test_references_are_followed_until_they_loop_or_leave_the_file():
    tree = {"description": "A tree.", "properties": {"children": {"items": {"$ref": "#/$defs/a~1tree"}}}}
    properties = {
        "left": {"$ref": "#/$defs/a~1tree", "description": "Its own words."},
        "right": {"allOf": [{"$ref": "#/$defs/a~1tree"}]},
        "again": {"$ref": "#"},
        "far": {"$ref": "other.json#/x"},
    }
    assert fields(describe({"properties": properties, "$defs": {"a/tree": tree}})) == {
        ".left": ("object", "", "Its own words."),
        ".left.children": ("array of a/tree (recursive)", "", "A tree."),
        ".right": ("object", "", "A tree."),
        ".right.children": ("array of a/tree (recursive)", "", "A tree."),
        ".again": ("root (recursive)", "", ""),
        ".far": ("other.json#/x (not in this file)", "", ""),
    }


def test_definitions_that_all_refer_to_each_other_get_a_table_each():
    links = {f"to{n}": {"$ref": f"#/definitions/D{n}"} for n in range(15)}
    page = describe({"properties": links, "definitions": {f"D{n}": {"properties": links} for n in range(15)}})
    assert (page.count("\n## D"), page.count("\n| `.to")) == (15, 16 * 15)


def test_a_description_cannot_break_the_table_or_become_markup():
    schema = {"properties": {"a": {"description": "x | y\n\n<img src=x> ![i](u) \x1b[2J `code`"}}}
    assert fields(describe(schema))[".a"][2] == r"x \| y \<img src=x> ![i\](u) \\u001b[2J `code`"


def test_a_custom_resource_definition_in_yaml_has_a_table_for_each_version(cli):
    versions = [{"name": name, "schema": {"openAPIV3Schema": {"properties": {name: TEXT}}}} for name in ("v1", "v2")]
    spec = {"names": {"kind": "Pool"}, "versions": versions}
    save(
        "crd.yaml", as_yaml({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec})
    )
    assert list(fields(cli("schema", "docs", "crd.yaml").stdout)) == [".v1", ".v2"]
    assert list(fields(cli("schema", "docs", "crd.yaml", "--definition", "v2.Pool").stdout)) == [".v2"]
    assert cli("schema", "docs", "crd.yaml", "--definition", "Poll").exit_code == 2


@pytest.mark.parametrize(
    "content", [None, "", "{", "[1]", "a: [", b"\xff\xfe\xfd", "[" * 100_000, listed()], ids=range(8)
)
def test_a_file_that_is_no_schema_gets_one_message(cli, content):
    if content is not None:
        save("schema.json", content)
    result = cli("schema", "docs", "schema.json")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert result.stderr.startswith("error: schema.json: ")


@pytest.mark.parametrize("address", ["/openapi/v2", "/openapi/v3/api/v1"])
def test_a_real_clusters_openapi_document_gives_the_node_that_the_catalog_has(cli, apiserver, address):
    found = fields(cli("schema", "docs", "-", input=json.dumps(apiserver.get(address))).stdout)
    assert found[".spec.taints.effect"][:2] == ("string", "yes")
    assert found[".metadata.labels"][:2] == ("map of string", "")
    assert found[".status.conditions.lastTransitionTime"][0] == "string (date-time)"
    minor = int(apiserver.get("/version")["minor"])
    states = {path: [f for v, f in past.items() if int(v[2:]) <= minor] for path, past in catalog().fields.items()}
    assert set(found) == {path for path, past in states.items() if past and past[-1]}
