from pathlib import Path

import pytest

from tests.support.transcripts import check_page


@pytest.mark.parametrize("name", ["cookbook.md", "failures.md", "providers.md"])
def test_a_page_shows_what_its_commands_print(demo_warehouse, tmp_path, name):
    page = Path(__file__).parents[1] / "docs" / name
    check_page(page, tmp_path, NODELEDGER_WAREHOUSE=demo_warehouse, COLUMNS=150)


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        ("$ echo a \\\n  'b\nc'\na b\nc\n$ seq 5\n1\n...\n5\n", None),
        ("$ echo a\nb\n", "is stale"),
        ("$ seq 5\n1\n...\n4\n", "is stale"),
        ("$ false | cat\n", "exit 1"),
    ],
)
def test_the_check_itself(tmp_path, monkeypatch, block, complaint):
    monkeypatch.delenv("NODELEDGER_UPDATE_DOCS", raising=False)
    page = tmp_path / "page.md"
    page.write_text(f"Text.\n\n```console\n{block}```\n")
    if complaint:
        with pytest.raises(AssertionError, match=complaint):
            check_page(page, tmp_path)
    else:
        check_page(page, tmp_path)
