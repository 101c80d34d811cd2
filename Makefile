PYTHON ?= python3
BIN := .venv/bin
SYSTEM := tests/web tests/system tests/released tests/docs/test_shell.py tests/docs/test_guides.py tests/cli/test_demo.py tests/api/test_generated_requests.py tests/api/test_slowdown.py

.PHONY: demo test system trials lint

demo: .venv/installed
	$(BIN)/earwitness demo

# A thread per test process: more would only fight over the cores.
test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile $(addprefix --ignore=,tests/trials $(SYSTEM))

# The slow runs of the whole product: in a browser, as it is deployed, on released data, and from its manual.
system: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile $(SYSTEM)

# Processes are killed and frozen, and servers stopped. One at a time, because leases are timed.
trials: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest tests/trials

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@ .venv/installed
