import json

import pytest

from nodeledger.apischema.history import changes

PUBLISHED = """
1.11 added .spec.configSource.configMap
1.11 added .status.config
1.11 removed .spec.configSource.apiVersion
1.11 removed .spec.configSource.configMapRef
1.11 removed .spec.configSource.kind
1.14 added .metadata.managedFields
1.15 added .metadata.initializers.result.metadata.remainingItemCount
1.16 added .metadata.managedFields.fieldsType
1.16 added .metadata.managedFields.fieldsV1
1.16 added .spec.podCIDRs
1.16 removed .metadata.initializers
1.16 removed .metadata.managedFields.fields
1.22 added .metadata.managedFields.subresource
1.25 removed .metadata.clusterName
1.30 added .status.runtimeHandlers
1.31 added .status.features
1.31 added .status.runtimeHandlers.features.userNamespaces
"""


def test_fields_come_and_go_in_the_versions_that_kubernetes_published():
    found = [" ".join(change) for change in changes(last="1.32") if change.change != "described"]
    assert found == PUBLISHED.strip().splitlines()


def test_a_new_generator_of_the_client_is_no_change_of_description():
    assert [
        change for version in ("1.15", "1.37") for change in changes(version, version) if "described" in change
    ] == []


@pytest.mark.parametrize("version", ["1.18", "v1.18.20-gke.1"])
def test_both_ends_of_a_range_are_included(cli, version):
    result = cli("schema", "history", "--from", version, "--to", version, "-o", "json")
    assert json.loads(result.stdout) == [{"version": "1.18", "change": "described", "path": ".spec.taints.value"}]


def test_versions_compare_as_numbers():
    assert {change.version for change in changes("1.9", "1.11")} == {"1.11"}


@pytest.mark.parametrize("arguments", [["--from", "new"], ["--from", "1.20", "--to", "1.12"], ["--from", "1.999"]])
def test_a_range_with_no_version_in_it_is_wrong_usage(cli, arguments):
    assert cli("schema", "history", *arguments).exit_code == 2
