import json
from importlib.metadata import distribution
from pathlib import Path
from zipfile import ZipFile

from nodeledger.apischema.history import catalog
from scripts.generate_node_api import build, digest, mirrored_version

OLD_MODEL = '''
class V1Node(object):
    swagger_types = {types}
    attribute_map = {names}

    @property
    def pod_cidrs(self):
        """
        Gets the pod_cidrs of this V1Node.
        The node&#39;s  \\\\"ranges\\\\".  # noqa: E501

        :return: The pod_cidrs of this V1Node.
        """
'''


def wheel(release, files):
    path = Path(f"kubernetes-{release}-py3-none-any.whl")
    with ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(f"kubernetes/client/models/{name}", text)
    return path


def test_only_what_a_release_changed_is_stored():
    first = OLD_MODEL.format(types={"pod_cidrs": "list[str]", "x": "int"}, names={"pod_cidrs": "podCIDRs", "x": "x"})
    second = OLD_MODEL.format(types={"pod_cidrs": "List[str]"}, names={"pod_cidrs": "podCIDRs"})
    built = build({12: wheel("12.0.1", {"v1_node.py": first}), 17: wheel("17.17.0", {"v1_node.py": second})})
    assert json.loads(built)["fields"] == {
        ".podCIDRs": {"1.16": {"type": "array of string", "digest": digest('The node\'s "ranges".')}},
        ".x": {"1.16": {"type": "integer", "digest": None}, "1.17": None},
    }
    assert digest("The ranges.") != digest("The range.")


def test_the_catalog_has_what_the_script_reads_from_the_installed_client():
    client = distribution("kubernetes")
    major = int(client.version.partition(".")[0])
    models = {
        path.name: path.read_text() for path in Path(client.locate_file("kubernetes/client/models")).glob("v1_*.py")
    }
    version = mirrored_version(major)
    assert version in catalog().releases, "run scripts/generate_node_api.py"
    until = list(catalog().releases)[: list(catalog().releases).index(version) + 1]
    stored = {path: [past[v] for v in until if v in past] for path, past in catalog().fields.items()}
    assert json.loads(build({major: wheel(client.version, models)}))["fields"] == {
        path: {version: {"type": past[-1].type, "digest": past[-1].digest}}
        for path, past in stored.items()
        if past and past[-1]
    }
