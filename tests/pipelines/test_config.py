from pathlib import Path

import pytest

from nodeledger.config import NO_CONFIG, read_config

TEXT = '[clusters."prod-é"]\nkubeconfig = "kube/prod"\ntags = { env = "prod" }\n'


def test_no_config_is_needed():
    assert read_config() is NO_CONFIG


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_reads_however_it_was_saved_and_its_paths_start_at_its_folder(tmp_path, encoding):
    path = tmp_path / "etc" / "nodeledger.toml"
    path.parent.mkdir()
    path.write_text(TEXT, encoding, newline="\r\n")
    cluster = read_config(path).clusters["prod-é"]
    assert (cluster.kubeconfig, cluster.tags) == (str(tmp_path / "etc/kube/prod"), {"env": "prod"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("contexs = []", '"contexts"'),
        ("[clusters.a]\ntag = {}", '"tags"'),
        ('duckdb = "table"', "duckdb"),
        ('stale_after = "soon"', "not an age"),
        ('kinds = ["Node", "Runtimeclass"]', '"RuntimeClass"'),
        ('[[rules]]\ncolumn = "pool"', "exactly one of"),
        ('[[rules]]\ncolumn = "pool"\nlabel = "a"\nmatch = "("', "not a regular expression"),
        ("[[rules]]\ncolumn = 'pool'\nlabel = 'a'\nmatch = 'x'\nvalue = '\\1'", "group"),
        ("contexts = [", "nodeledger.toml"),
    ],
)
def test_a_wrong_config_is_wrong_usage_and_changes_nothing(cli, warehouse, text, cause):
    Path("nodeledger.toml").write_text(text)
    result = cli("load")
    assert (result.exit_code, warehouse.exists()) == (2, False)
    assert cause in result.stderr
