"""The Python in the pages that build on the demo."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs"
PRINTS = {
    "demo.md": ["never_seen"],
    "other-tools.md": ["shape: (14, 3)", "on-demand", "nvidia.com/gpu", "flapping", "a100"],
}


@pytest.mark.parametrize("page", PRINTS)
def test_each_recipe_runs_as_written(page, demo_warehouse, tmp_path, capsys):
    (tmp_path / "demo-warehouse").symlink_to(demo_warehouse)
    recipes = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    for recipe, expected in zip(recipes, PRINTS[page], strict=True):
        exec(recipe, {})
        assert expected in capsys.readouterr().out, recipe
