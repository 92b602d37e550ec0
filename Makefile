PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
AGENTS := .venv/agent-programs
AGENT_PACKAGES := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3
MCP_SERVERS := .venv/mcp-servers
FRAMEWORKS := .venv/frameworks
AXE := .venv/axe
# Runs the command after it in a network namespace that has only loopback.
ONLY_LOOPBACK := unshare --net --map-root-user sh -c 'ip link set lo up && exec "$$@"' --

# The tests start hundreds of processes, which should not each compile the code anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-thorough test-agents test-browser test-postgres test-mail test-install test-container test-frameworks test-opentofu test-mcp-servers test-pythons test-sandbox chaos chaos-postgres chaos-sabotage bench lint format

demo: .venv/.installed
	@$(BIN)/sayso demo

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 4 --dist worksteal

test-thorough: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 3 --dist worksteal -m thorough

# With only loopback, since browsers call their makers.
test-browser: .venv/.installed-dev $(AXE)/.installed
	AXE_CORE="$(CURDIR)/$(AXE)/node_modules/axe-core/axe.min.js" $(ONLY_LOOPBACK) \
		$(BIN)/pytest --numprocesses 2 --dist worksteal -m browser tests/operator_api/web

test-postgres: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 4 --dist worksteal --postgres tests/gateway tests/scheduler --ignore tests/scheduler/runners/backends tests/limits tests/operator_api/http/test_http.py \
		tests/operator_api/http/test_files.py tests/connectors/test_files.py tests/operator_api/web/test_files.py
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m cluster

# With only loopback, so that the programs can reach nothing but the scripted model.
test-agents: .venv/.installed-dev $(AGENTS)/.installed
	PATH="$(CURDIR)/$(AGENTS)/node_modules/.bin:$$PATH" $(ONLY_LOOPBACK) \
		$(BIN)/pytest --numprocesses 2 --dist worksteal -m agent_programs

test-mail: .venv/.installed-dev
	$(BIN)/pytest -m mail_servers

test-install: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 2 -m install

# In namespaces of its own, so that its mounts and processes end with it, however it ends.
test-container: .venv/.installed-dev
	unshare --mount --pid --fork --kill-child --mount-proc $(BIN)/pytest -m container tests/container

# With only loopback too, since the Claude Agent SDK starts Claude Code.
test-frameworks: $(FRAMEWORKS)/.installed
	$(FRAMEWORKS)/bin/python -m mypy --cache-dir $(FRAMEWORKS)/mypy sayso/integrations/*.py
	$(ONLY_LOOPBACK) \
		$(FRAMEWORKS)/bin/python -m pytest --numprocesses 2 --dist worksteal -m frameworks tests/sayso_client/integrations

test-opentofu: .venv/.installed-dev
	$(BIN)/pytest -m opentofu

test-mcp-servers: .venv/.installed-dev $(MCP_SERVERS)/.installed
	PATH="$(CURDIR)/$(MCP_SERVERS)/node_modules/.bin:$$PATH:$(CURDIR)/$(MCP_SERVERS)/bin" $(BIN)/pytest -m mcp_servers tests/operator_api/mcp

test-sandbox: .venv/.installed-dev
	$(BIN)/python -m tests.sandbox.unprivileged -m pytest -p no:cacheprovider --numprocesses 2 --dist worksteal -m sandbox tests/sandbox
	$(BIN)/python -m tests.sandbox.unprivileged -m tests.chaos --kills 10 --round 5 --sandbox guard

test-pythons: .venv/.installed-dev
	$(BIN)/pytest -m other_pythons

# For example: make bench MEASURES="cycle start-up --quick"
bench: .venv/.installed-dev .venv-peers/.installed
	@$(BIN)/python -m benchmarks $(MEASURES)

KILLS ?= 1000
SEED ?= 1
chaos: .venv/.installed-dev
	$(BIN)/python -m tests.chaos --kills $(KILLS) --seed $(SEED)

chaos-postgres: .venv/.installed-dev
	$(BIN)/python -m tests.chaos --postgres --at-once 1 --kills $(KILLS) --seed $(SEED)

chaos-sabotage: .venv/.installed-dev
	$(BIN)/python -m tests.chaos.sabotage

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

$(AGENTS)/.installed: Makefile | $(BIN)/pip
	npm install --no-audit --no-fund --prefix $(AGENTS) $(AGENT_PACKAGES)
	@touch $@

$(AXE)/.installed: Makefile | $(BIN)/pip
	npm install --no-audit --no-fund --prefix $(AXE) axe-core@4.14.1
	@touch $@

$(MCP_SERVERS)/.installed: Makefile | $(BIN)/pip
	$(PYTHON) -m venv $(MCP_SERVERS)
	$(MCP_SERVERS)/bin/pip install --quiet --disable-pip-version-check --constraint constraints.txt mcp-server-git==2026.10.19
	npm install --no-audit --no-fund --prefix $(MCP_SERVERS) @modelcontextprotocol/server-filesystem@2026.8.31
	@touch $@

# It sees the packages of .venv, but not the other way round.
$(FRAMEWORKS)/.installed: tests/sayso_client/integrations/requirements.txt .venv/.installed-dev
	$(PYTHON) -m venv $(FRAMEWORKS)
	$(BIN)/python -c 'import site; print(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")' \
		> "$$(echo $(FRAMEWORKS)/lib/*/site-packages)/development.pth"
	$(FRAMEWORKS)/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --requirement $<
	@touch $@

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/.installed

.venv-peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
