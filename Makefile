# Every target sets up what it needs from Python 3.11+ alone.
PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: report lab test lint benchmark

report: $(INSTALLED)  ## the main report, on the bundled Golub leukemia data
	$(BIN)/genesel run golub-bundled --out reports/golub-bundled

lab: $(INSTALLED)  ## the notebooks, in JupyterLab
	$(BIN)/jupyter lab notebooks/select_panel.ipynb

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses=2 --dist=loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: $(UV)  ## beside the peers; SUITES="filters scorers" runs only those
	UV_PROJECT_ENVIRONMENT=.venv-peers $(UV) run --frozen --compile-bytecode --group peers python -m benchmarks $(SUITES)

$(INSTALLED): pyproject.toml uv.lock $(UV)
	$(UV) sync --frozen --compile-bytecode --python .tools/bin/python
	touch $@

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "genesel needs Python 3.11 or newer: make PYTHON=/path/to/python3")'
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet 'uv>=0.14'
