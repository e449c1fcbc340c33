"""Write schemas/node_api.json: the Node's fields in each Kubernetes version, from the Python client's releases.

    python scripts/generate_node_api.py                 # downloads each major release with pip
    python scripts/generate_node_api.py --wheels DIR    # keeps them in DIR, and downloads only what it lacks

The wheels are read as text, and never installed or run.
"""

import argparse
import ast
import hashlib
import html
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

CATALOG = Path(__file__).parent.parent / "schemas" / "node_api.json"
Field = dict[str, str | None]
_SCALARS = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "datetime": "date-time",
    "object": "object",
}
_CONTAINER = re.compile(r"(?:(?P<list>list)\[|dict[\[(]str, )(?P<of>.+)[\])]", re.IGNORECASE)


def majors(newest: int) -> list[int]:
    """Releases 6 to 12 mirror 1.10 to 1.16. The numbers then jump, so that 17 mirrors 1.17."""
    return [*range(6, 13), *range(17, newest + 1)]


def mirrored_version(major: int) -> str:
    return f"1.{major + 4 if major <= 12 else major}"


def download(requirement: str, folder: Path) -> None:
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary", ":all:"]
    subprocess.run([*pip, "--dest", str(folder), requirement], check=True)


def wheels_in(folder: Path) -> dict[int, Path]:
    """The newest release of each major."""
    releases = {
        tuple(map(int, re.findall(r"\d+", path.name.split("-")[1]))): path for path in folder.glob("kubernetes-*.whl")
    }
    return {release[0]: releases[release] for release in sorted(releases)}


def digest(description: str) -> str | None:
    """Of the words and punctuation alone: the client's generator has changed its spacing, quoting and escapes."""
    text = re.sub(r"""[\s\\"'`]""", "", html.unescape(description.replace("# noqa: E501", "")))
    return hashlib.sha256(text.encode()).hexdigest()[:12] if text else None


def read_model(source: str) -> Iterator[tuple[str, str, str]]:
    """Each field of a generated class: its name in JSON, its Python type and its description."""
    [model] = [node for node in ast.parse(source).body if isinstance(node, ast.ClassDef)]
    values: dict[str, ast.expr] = {}
    descriptions = {}
    for node in model.body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                values[name] = value
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.Call(keywords=keywords)):  # pydantic, from 37
                descriptions[name] = "".join(ast.literal_eval(k.value) for k in keywords if k.arg == "description")
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                values[name] = value
            case ast.FunctionDef(name=name, decorator_list=[ast.Name(id="property")]):
                descriptions[name] = (ast.get_docstring(node) or "").partition("\n")[2].partition(":return:")[0]
    types = ast.literal_eval(values.get("openapi_types") or values["swagger_types"])
    for attribute, name in ast.literal_eval(values["attribute_map"]).items():
        yield name, types[attribute], descriptions.get(attribute, "")


def fields_of(wheel: ZipFile, model: str, parent: str = "") -> Iterator[tuple[str, Field]]:
    """A path passes through lists without a mark, and ends at a map."""
    module = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", model).lower()
    for name, python_type, description in read_model(wheel.read(f"kubernetes/client/models/{module}.py").decode()):
        container = _CONTAINER.fullmatch(python_type)
        inner = container["of"] if container else python_type
        word = _SCALARS.get(inner, "object")
        spelled = word if not container else f"array of {word}" if container["list"] else f"map of {word}"
        yield f"{parent}.{name}", {"type": spelled, "digest": digest(description)}
        if inner not in _SCALARS:
            yield from fields_of(wheel, inner, f"{parent}.{name}")


def build(wheels: dict[int, Path]) -> str:
    """Each path has an entry for every version that changed it, and null for one that removed it."""
    releases: dict[str, str] = {}
    history: dict[str, dict[str, Field | None]] = {}
    before: dict[str, Field] = {}
    for major, path in sorted(wheels.items()):
        version = mirrored_version(major)
        releases[version] = path.name.split("-")[1]
        with ZipFile(path) as wheel:
            fields = dict(fields_of(wheel, "V1Node"))
        for name in fields.keys() | before.keys():
            if fields.get(name) != before.get(name):
                history.setdefault(name, {})[version] = fields.get(name)
        before = fields
    lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(history[name])}" for name in sorted(history))
    return f'{{\n "releases": {json.dumps(releases)},\n "fields": {{\n{lines}\n }}\n}}\n'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--wheels", type=Path, metavar="DIR", help="where to keep the wheels")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.wheels or Path(scratch)
        download("kubernetes", folder)
        wanted = majors(max(wheels_in(folder)))
        for major in sorted(set(wanted) - set(wheels_in(folder))):
            download(f"kubernetes=={major}.*", folder)
        CATALOG.write_text(build({major: wheels_in(folder)[major] for major in wanted}), encoding="utf-8")


if __name__ == "__main__":
    main()
