"""A JSON Schema as one tree of fields, with its references followed and its combinations merged."""

import json
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

_MOST_SHAPES = 100_000


class TooLarge(Exception):
    """Definitions that refer to each other can expand to more fields than anyone would read."""


@dataclass
class Shape:
    types: list[str] = field(default_factory=list)
    format: str = ""
    description: str = ""
    choices: list[str] = field(default_factory=list)
    fields: dict[str, "Shape"] = field(default_factory=dict)
    required: set[str] = field(default_factory=set)
    items: "Shape | None" = None
    values: "Shape | None" = None
    """Of the keys that `fields` does not name."""


class Resolver:
    """With `expand` off, a field that refers to a definition only names it, and `named` collects those."""

    def __init__(self, document: Any, *, expand: bool) -> None:
        self._document, self._expand = document, expand
        self._made = 0
        self.named: list[str] = []

    def shape(self, reference: str) -> Shape:
        self._made = 0
        return self._shape(self.find(reference), (reference,), nested=False)

    def find(self, reference: str) -> Any:
        """What a reference within the document points to, or None. Other files and addresses are never fetched."""
        base, _, pointer = reference.partition("#")
        if base not in ("", str(self._document.get("$id", "")).rstrip("#")) or pointer[:1] not in ("", "/"):
            return None
        found = self._document
        for step in unquote(pointer).split("/")[1:]:
            children = {str(n): item for n, item in enumerate(found)} if isinstance(found, list) else _object(found)
            found = children.get(step.replace("~1", "/").replace("~0", "~"))
        return found

    def _shape(self, schema: Any, within: tuple[str, ...], *, nested: bool = True) -> Shape:
        self._made += 1
        if self._expand and self._made > _MOST_SHAPES:
            raise TooLarge
        if not isinstance(schema, dict):
            return Shape(["never"] if schema is False else [])
        parts = [self._own(schema, within)]
        if isinstance(reference := schema.get("$ref"), str):
            parts.append(self._referred(reference, within, nested))
        parts += [self._shape(part, within, nested=nested) for part in _array(schema.get("allOf"))]
        for keyword in ("oneOf", "anyOf"):
            if branches := _array(schema.get(keyword)):
                parts.append(_merge([self._shape(branch, within, nested=nested) for branch in branches], every=False))
        for keyword in ("then", "else"):  # Their fields may appear, and are required only sometimes.
            if keyword in schema:
                parts.append(Shape(fields=self._shape(schema[keyword], within, nested=nested).fields))
        shape = _merge(parts, every=True)
        if shape.types and "null" not in shape.types and True in (schema.get("nullable"), schema.get("x-nullable")):
            shape.types = [*shape.types, "null"]
        return shape

    def _own(self, schema: dict[str, Any], within: tuple[str, ...]) -> Shape:
        declared = ["integer", "string"] if schema.get("x-kubernetes-int-or-string") else schema.get("type")
        choices = [schema["const"]] if "const" in schema else _array(schema.get("enum"))
        shape = Shape(
            [declared] if isinstance(declared, str) else [str(name or "null") for name in _array(declared)],
            str(schema.get("format") or ""),
            str(schema.get("description") or schema.get("title") or ""),
            [json.dumps(choice, ensure_ascii=False) for choice in choices],
            {name: self._shape(part, within) for name, part in _object(schema.get("properties")).items()},
            set(map(str, _array(schema.get("required")))),
        )
        items = [*_array(schema.get("prefixItems")), *_array(schema.get("items")), schema.get("items")]
        values = [*_object(schema.get("patternProperties")).values(), schema.get("additionalProperties")]
        shape.items, shape.values = (
            _combine([self._shape(part, within) for part in parts if isinstance(part, dict)], every=False)
            for parts in (items, values)
        )
        return shape

    def _referred(self, reference: str, within: tuple[str, ...], nested: bool) -> Shape:
        target = self.find(reference)
        if target is None:
            return Shape([f"{reference} (not in this file)"])
        description = str(_object(target).get("description") or "")
        if reference in within:
            return Shape([f"{name_of(reference)} (recursive)"], description=description)
        if nested and not self._expand:
            if reference not in self.named:
                self.named.append(reference)
            return Shape([name_of(reference)], description=description)
        return self._shape(target, (*within, reference), nested=nested)


def name_of(reference: str) -> str:
    name = unquote(reference.rpartition("/")[2]).replace("~1", "/").replace("~0", "~")
    return "root" if name == "#" else name


def type_of(shape: Shape) -> str:
    """In words, such as `array of string or null`."""
    implied = ["array"] if shape.items else ["object"] if shape.fields or shape.values else []
    words = []
    for name in shape.types or implied or ["enum" if shape.choices else "any"]:
        inner = shape.items if name == "array" else shape.values if name == "object" and not shape.fields else None
        if inner:
            of = type_of(inner)
            words.append(f"{'array' if name == 'array' else 'map'} of {f'({of})' if ' or ' in of else of}")
        else:
            words.append(f"{name} ({shape.format})" if shape.format and name != "null" else name)
    return " or ".join(words)


def _merge(parts: list[Shape], *, every: bool) -> Shape:
    """A value fits every one of the parts, or else at least one."""
    if len(parts) == 1:
        return parts[0]
    names = dict.fromkeys(name for part in parts for name in part.fields)
    if every:
        types = _common([part.types for part in parts])
        choices = _common([part.choices for part in parts])
        required = set().union(*(part.required for part in parts))
    else:
        types = list(dict.fromkeys(name for part in parts for name in part.types or ["object"] * bool(part.fields)))
        present = [part for part in parts if part.types != ["null"]] or parts
        choices = list(dict.fromkeys(choice for part in present for choice in part.choices))
        choices = choices if all(part.choices for part in present) else []
        required = set.intersection(*(part.required for part in present))
    return Shape(
        types,
        next((part.format for part in parts if part.format), "") if len(set(types) - {"null"}) == 1 else "",
        next((part.description for part in parts if part.description), ""),
        choices,
        {name: _merge([part.fields[name] for part in parts if name in part.fields], every=every) for name in names},
        required,
        _combine([part.items for part in parts if part.items], every=every),
        _combine([part.values for part in parts if part.values], every=every),
    )


def _combine(parts: list[Shape], *, every: bool) -> Shape | None:
    return _merge(parts, every=every) if parts else None


def _common(lists: list[list[str]]) -> list[str]:
    """What all that say anything allow. Where they share no word, as integer and number do not, the first stands."""
    first, *rest = [words for words in lists if words] or [[]]
    return [word for word in first if all(word in words for words in rest)] or first


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _array(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
