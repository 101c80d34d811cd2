PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test system trials lint

demo: .venv/installed
	$(BIN)/earwitness demo

# A thread per test process: more would only fight over the cores.
test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --ignore tests/trials --ignore tests/system

# The service as it is deployed, with real backbones on real audio.
system: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile tests/system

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
