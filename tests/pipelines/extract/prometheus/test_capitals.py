import duckdb
import pytest

from nodeledger.extract.prometheus.capitals import Capitals
from nodeledger.extract.prometheus.replies import Run
from nodeledger.package_data import statement


def capitals(*conditions):
    restored = Capitals([], [], conditions)
    restored.notice([("status_condition", Run(0, 0, "1", {"condition": "ready"}))])
    return restored


@pytest.mark.parametrize(
    "kind",
    [
        *("FabricReady", "FabricNotReady", "GpuHealthy", "GpuNotHealthy", "KubeletUnhealthy"),
        *("SufficientIP", "InsufficientIP", "DeprecatedUsingV1Alpha2Cri", "SysctlChanged", "Swap", "ConfigOK"),
    ],
)
def test_a_condition_in_lower_case_is_a_fault_exactly_when_it_would_have_been(kind):
    with duckdb.connect() as connection:
        connection.execute(statement("scalars/is_bad_condition"))
        judge = "select is_bad_condition($1, 'True'), is_bad_condition($1, 'False')"
        restored = capitals()("condition type", kind.lower())
        assert connection.execute(judge, [restored]).fetchall() == connection.execute(judge, [kind]).fetchall()


def test_the_configs_bad_conditions_still_match():
    restored = capitals("Gpu*Watch", "FabricUp")
    assert [restored("condition type", kind) for kind in ("gpumemwatch", "fabricup")] == ["GpumemWatch", "FabricUp"]
