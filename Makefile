# Each target makes its own environment. All that it needs is Python 3.11 or later.
PYTHON ?= python3
PINS = pyproject.toml constraints.txt
PYTEST = .venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: demo dashboard dagster test test-all lint docs bench pins

demo: .venv/.base
	.venv/bin/nodeledger demo

dashboard: .venv/.dashboard demo
	.venv/bin/nodeledger dashboard --warehouse demo-warehouse

dagster: .venv/.dagster
	.venv/bin/python scripts/dagster_demo.py

test: .venv/.dev
	$(PYTEST) -m "not slow" $(ARGS)

test-all: .venv/.dev
	$(PYTEST) $(ARGS)

lint: .venv/.dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# The last line runs the manual's examples, and writes their output into the pages.
docs: .venv/.dev
	.venv/bin/python scripts/command_reference.py > docs/commands.md
	.venv/bin/nodeledger schema docs > docs/tables.md
	.venv/bin/nodeledger schema rbac --config /dev/null > deploy/rbac/rbac.yaml
	.venv/bin/python scripts/grafana_dashboards.py
	NODELEDGER_UPDATE_DOCS=1 .venv/bin/pytest tests/test_docs.py tests/test_cookbook.py tests/test_extending.py

# Apart from .venv, whose extras would slow the peer's imports.
bench: .venv-bench/.bench
	.venv-bench/bin/python -m compileall -q pipelines
	.venv-bench/bin/python -m benchmarks $(ARGS)

pins: .venv/.dev
	.venv/bin/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate \
		--quiet --output-file constraints.txt $(ARGS)

.venv .venv-bench:
	$(PYTHON) -m venv $@

.venv/.base: $(PINS) | .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable .
	touch $@

.venv/.dashboard .venv/.dagster .venv/.dev: .venv/.%: $(PINS) | .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable ".[$*]"
	touch $@

.venv-bench/.bench: $(PINS) | .venv-bench
	.venv-bench/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable ".[bench]"
	touch $@
