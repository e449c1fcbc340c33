"""From a cluster's CustomResourceDefinition to a `[[custom_kinds]]` entry to start from."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from nodeledger.config import Config
from nodeledger.custom_kinds import RESERVED_COLUMNS, SQL_NAME, CustomKind, declarations
from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.extract.api.client import Client
from nodeledger.extract.api.deadline import Deadline
from nodeledger.extract.api.failure import Failure
from nodeledger.extract.api.fleet import side_by_side
from nodeledger.extract.api.targets import Target, resolve_targets
from nodeledger.flatten.fields import dig
from nodeledger.flatten.paths import Step, parse_path
from nodeledger.flatten.values import elements
from nodeledger.kind import Json
from nodeledger.kinds import KINDS

_TYPES = {"integer": "int", "number": "float", "boolean": "bool", "date": "timestamp", "string": "text"}
_NAMES_A_NODE = re.compile(r"\.(spec|status)\.(node|nodeName|nodeRef\.name)")
_SOUNDS_SECRET = re.compile(r"(?i)pass(word|wd|phrase|code)|secret|token|credential|key$|\bpin$")
_DEEPEST = 4


class _Column(NamedTuple):
    name: str
    path: str
    type: str
    is_safe: bool


def read_crd(resource: str, config: Config, kubeconfig: str | None, context: str | None) -> Json:
    if not re.fullmatch(r"[a-z][a-z0-9-]*(\.[a-z0-9-]+)+", resource):
        raise UsageError(f'"{resource}" is not the name of a CRD. Write it like rackslots.dc.example.org.')

    def read(target: Target, client: Client, deadline: Deadline) -> Json:
        path = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{resource}"
        try:
            return client.get(path, {}, deadline, msgspec.json.Decoder(Json).decode)
        except ValueError:
            cause = "the answer is not JSON. Check the kubeconfig's server."
        except Failure as failure:
            cause = {
                "not_found": 'the cluster has none of that name. "kubectl get crds" lists them.',
                "forbidden": "it is forbidden. Use a login that may get customresourcedefinitions.",
            }.get(failure.error_class, str(failure))
        raise NodeledgerError(f"{target.name}: the CRD {resource} cannot be read: {cause}")

    targets = resolve_targets(config, kubeconfig=kubeconfig, contexts=[context] if context else [])
    return side_by_side(targets[:1], read, config, None, None)[0]


def declaration_text(crd: Json) -> str:
    served = [each for each in elements(dig(crd, "spec", "versions"), dict) if each.get("served")]
    if not served:
        raise NodeledgerError("The CRD serves no version, so there is nothing to collect.")
    version = max(served, key=lambda each: (not each.get("deprecated"), bool(each.get("storage"))))
    entry = _entry(crd["spec"], version["name"])
    settings = {key: value for key, value in msgspec.structs.asdict(entry).items() if value not in (None, {})}
    lines = ["", "[[custom_kinds]]", *(f"{key} = {json.dumps(value)}" for key, value in settings.items())]
    lines += ["", "# Only these fields leave the collector. Those that start with # could hold a secret."]
    lines.append("[custom_kinds.columns]")
    for name, path, kind, is_safe in _columns(version):
        text = json.dumps(path, ensure_ascii=False)
        value = text if kind == "text" else f'{{ path = {text}, type = "{kind}" }}'
        lines.append(f"{'' if is_safe else '# '}{name} = {value}")
    return "\n".join(lines) + "\n"


def _entry(spec: Json, version: str) -> CustomKind:
    """Where its name or its table's is taken, the start of the group goes before it."""
    kind, plural, group = spec["names"]["kind"], spec["names"]["plural"], spec["group"]
    entry = CustomKind(kind, group, version, plural, spec.get("scope") == "Namespaced")
    prefix = re.sub(r"^\d+|\W", "", "".join(group.split(".")[:-1]))[:20] or "my"
    if kind in KINDS:
        entry = msgspec.structs.replace(entry, name=prefix.title() + kind, kind=kind)
    try:
        declarations([entry])
    except UsageError:
        entry = msgspec.structs.replace(entry, table=f"{prefix}_{plural}".replace("-", "_")[:50])
        declarations([entry])
    return entry


def _columns(version: Json) -> Iterator[_Column]:
    """Those that kubectl prints come first."""
    printed = [
        _Column(str(each.get("name")), str(each.get("jsonPath")), _TYPES.get(each.get("type"), "text"), True)
        for each in elements(version.get("additionalPrinterColumns"), dict)
    ]
    fields = dig(version, "schema", "openAPIV3Schema", "properties") or {}
    leaves = (leaf for part in ("spec", "status") for leaf in _leaves(f".{part}", fields.get(part, {})))
    taken, seen = set(RESERVED_COLUMNS), set[tuple[Step, ...]]()
    for column in (*printed, *leaves):
        try:
            steps = parse_path(column.path)
        except ValueError:  # It names several values.
            continue
        is_node = column.type == "text" and bool(_NAMES_A_NODE.fullmatch(column.path))
        is_age = steps == ("metadata", "creationTimestamp")
        wishes = ["node_name"] * is_node + ["created_at"] * is_age + [_snake(column.name), _snake(column.path)]
        name = next((each for each in wishes if each not in taken and SQL_NAME.fullmatch(each)), None)
        if name and steps not in seen:
            taken.add(name)
            seen.add(steps)
            is_safe = (column.is_safe or is_node) and not _SOUNDS_SECRET.search(column.path)
            yield column._replace(name=name, is_safe=is_safe)


def _leaves(path: str, schema: Json) -> Iterator[_Column]:
    name, kind = path.split(".", 2)[-1], _TYPES.get(schema.get("type", ""), "json")
    if (properties := schema.get("properties")) and path.count(".") < _DEEPEST:
        for key in filter(str.isidentifier, properties):
            yield from _leaves(f"{path}.{key}", properties[key])
    elif name == "conditions":
        yield _Column("is_ready", f"{path}[type=Ready].status", "bool", True)
    elif schema.get("x-kubernetes-int-or-string"):
        yield _Column(name, path, "quantity" if "KMGTPE" in schema.get("pattern", "") else "text", True)
    elif schema.get("format") == "date-time":
        yield _Column(name, path, "timestamp", True)
    elif schema:
        yield _Column(name, path, kind, kind not in ("text", "json") or "enum" in schema)


def _snake(text: str) -> str:
    return "_".join(re.findall(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z0-9]+", text)).lower()
