PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

# The tests start hundreds of processes, which should not each compile the code anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-browser test-postgres test-mail test-install test-langgraph lint format

demo: .venv/.installed
	@$(BIN)/sayso demo

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 4 --dist worksteal

test-browser: .venv/.installed-dev
	$(BIN)/pytest -m browser

test-postgres: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 4 --dist worksteal --postgres tests/gateway tests/scheduler tests/operator_api/test_http.py
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m cluster

test-mail: .venv/.installed-dev
	$(BIN)/pytest -m mail_servers

test-install: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 2 -m install

test-langgraph: .venv/.installed-dev
	$(BIN)/pytest -m langgraph

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.installed-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Sayso needs Python 3.11 or later; try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/.installed
