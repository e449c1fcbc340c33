"""Markdown reference tables for a JSON Schema, an OpenAPI document or a CustomResourceDefinition."""

import json
import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from nodeledger.apischema import markdown
from nodeledger.apischema.shapes import Resolver, Shape, TooLarge, name_of, type_of
from nodeledger.errors import NodeledgerError, UsageError, suggest
from nodeledger.extract.files.content import read_file
from nodeledger.extract.files.refusals import SAVE_AGAIN, Refused

_DEFINITIONS = ("#/definitions", "#/$defs", "#/components/schemas")
_STRUCTURE = {"properties", "items", "$ref", "allOf", "oneOf", "anyOf", "additionalProperties", "patternProperties"}
_NODE = "io.k8s.api.core.v1.Node"


def describe_file(path: str, definition: str | None = None) -> str:
    """`path` is JSON or YAML, or `-`."""
    try:
        return describe(_read(path), definition)
    except RecursionError:
        raise NodeledgerError(f"{path}: it is nested too deeply to be described.") from None
    except (Refused, ValueError, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error).removesuffix(SAVE_AGAIN).rstrip(". ")
        raise NodeledgerError(f"{path}: {cause}. Pass a JSON Schema or an OpenAPI document.") from None


def describe(document: Any, definition: str | None = None) -> str:
    if not isinstance(document, dict):
        raise ValueError("it is not one JSON object")
    roots = _roots(document, definition)
    try:
        return markdown.page(_sections(Resolver(document, expand=True), roots))
    except (TooLarge, RecursionError):
        return markdown.page(_sections(Resolver(document, expand=False), roots))


def _read(path: str) -> Any:
    text = read_file(sys.stdin.buffer if path == "-" else path)[:].decode()
    if text.lstrip().startswith(("{", "[")):
        return json.loads(text)
    from nodeledger.extract.files.yaml_text import as_json

    documents = [json.loads(document) for document in as_json(text)]
    return documents[0] if len(documents) == 1 else documents


def _roots(document: dict[str, Any], definition: str | None) -> dict[str, str]:
    """The title and the reference of each schema that gets a table."""
    find = Resolver(document, expand=False).find
    defined = {
        name: f"{place}/{quote(name.replace('~', '~0').replace('/', '~1'))}"
        for place in _DEFINITIONS
        if isinstance(found := find(place), dict)
        for name in found
    }
    if document.get("kind") == "CustomResourceDefinition" and isinstance(versions := find("#/spec/versions"), list):
        for place in (f"#/spec/versions/{number}" for number in range(len(versions))):
            defined[f"{find(f'{place}/name')}.{find('#/spec/names/kind')}"] = f"{place}/schema/openAPIV3Schema"
    if definition:
        if chosen := {name: where for name, where in defined.items() if f".{name}".endswith(f".{definition}")}:
            return chosen
        known = (name.rpartition(".")[2] for name in defined)
        raise UsageError(f'there is no definition "{definition}". {suggest(definition, known)}')
    signs = _STRUCTURE if defined else {*_STRUCTURE, "type", "enum", "$schema"}
    if signs & document.keys() and "apiVersion" not in document:  # A Kubernetes list has `items` too.
        return {str(document.get("title") or "Schema"): "#"}
    if not defined:
        raise ValueError("it holds no schema")
    return {_NODE: defined[_NODE]} if _NODE in defined else defined


def _sections(resolver: Resolver, roots: dict[str, str]) -> Iterator[str]:
    for title, reference in roots.items():
        yield from _section(title, resolver.shape(reference))
    for reference in resolver.named:  # It grows as the loop goes.
        if reference not in roots.values():
            yield from _section(name_of(reference), resolver.shape(reference))


def _section(title: str, shape: Shape) -> Iterator[str]:
    rows = list(_rows(shape, ""))
    if not shape.fields:
        rows.insert(0, _row(".", shape, required=False))
    yield f"## {markdown.text(title)}"
    yield markdown.text(shape.description)
    yield markdown.table(["field", "type", "required", "description"], rows)


def _rows(shape: Shape, path: str) -> Iterator[list[str]]:
    """A path passes through an array without a mark, and through the keys of a map as `*`."""
    for name, field in shape.fields.items():
        yield _row(f"{path}.{name}", field, required=name in shape.required)
        yield from _rows(field, f"{path}.{name}")
    if shape.items:
        yield from _rows(shape.items, path)
    if shape.values:
        if shape.fields:
            yield _row(f"{path}.*", shape.values, required=False)
        yield from _rows(shape.values, f"{path}.*")


def _row(path: str, shape: Shape, *, required: bool) -> list[str]:
    inner = shape.items or shape.values or Shape()
    words = markdown.text(shape.description or inner.description)
    if choices := shape.choices or inner.choices:
        words = f"{words} One of: {', '.join(map(markdown.code, choices))}.".lstrip()
    return [markdown.code(path), markdown.text(type_of(shape)), "yes" if required else "", words]
