# Every target sets up what it needs, in .venv. Needs Python 3.11+.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
SITE ?= site
TEST_EXTRAS := cluster,test

# Material and gen-files each print a notice about other projects' futures.
export NO_MKDOCS_2_WARNING := 1
export DISABLE_MKDOCS_2_WARNING := true

.PHONY: help setup serve build test test-fast lint check linkcheck perf reference perf-large graph-aggregate graph-run graph-sweep

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' Makefile

setup: $(VENV)/.product ## Install graphbench into .venv

serve: setup ## Serve the site, and rebuild it on every change
	$(BIN)/mkdocs serve $(ARGS)

build: setup ## Build the site strictly, into site/
	$(BIN)/mkdocs build --strict --site-dir "$(SITE)"

# Without bytecode, each process that a test starts would compile the package again.
PYTEST = PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

test: $(VENV)/.test ## Run the tests
	$(PYTEST) $(ARGS)

test-fast: $(VENV)/.test ## Run the tests that start no agent, browser or large build
	$(PYTEST) -m "not slow" $(ARGS)

lint: $(VENV)/.lint ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: setup ## Check that the write-ups and seals match the runs
	$(BIN)/graphbench check

reference: setup ## Write the manual's tables of commands, keys, metrics and checks from the code
	$(BIN)/python docs/_reference.py

# A missed target fails the whole, but does not stop the later measurements.
measure = @status=0; $(BIN)/python tests/perf/$(1).py $(if $(STUDY),"$(STUDY)") || status=1; \
	for name in $(2); do $(BIN)/python tests/perf/$$name.py || status=1; done; exit $$status

perf: $(VENV)/.test ## Measure speed as ratios; STUDY=DIR measures a study of your own
	$(call measure,site_and_tables,harness imports many_commits)

perf-large: $(VENV)/.test ## Measure studies of up to 100,000 runs; needs Chromium
	$(call measure,scale,kills)

# GRAPH_VERSION and the model overrides reach graphbench through the environment.
option = $(if $(2),$(1) '$(subst ','\'',$(2))')

graph-aggregate: setup ## Print the tables of GRAPH_VERSION (default: the newest round)
	@$(BIN)/graphbench aggregate $(ARGS)

graph-run: setup ## Make one run: GRAPH_PROVIDER, GRAPH_ARM, GRAPH_TASK, GRAPH_SEED
	@$(BIN)/graphbench run $(call option,--provider,$(GRAPH_PROVIDER)) $(call option,--arm,$(GRAPH_ARM)) \
		$(call option,--task,$(GRAPH_TASK)) $(call option,--seed,$(or $(GRAPH_SEED),1)) $(ARGS)

graph-sweep: setup ## Sweep a round: GRAPH_PROVIDER, GRAPH_N, and GRAPH_ARM or GRAPH_TASK to narrow it
	@$(BIN)/graphbench sweep $(call option,--provider,$(GRAPH_PROVIDER)) $(call option,--n,$(GRAPH_N)) \
		$(call option,--arms,$(GRAPH_ARM)) $(call option,--tasks,$(GRAPH_TASK)) $(ARGS)

# Set-up talks on stderr, so that a first `make graph-aggregate > file` holds only the tables.
install = @echo "Installing graphbench[$(1)] into $(VENV)" >&2 && \
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$(1)]' >&2 && touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else \
		"graphbench needs Python 3.11 or newer. Name one: make PYTHON=python3.12 ...")'
	@$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml | $(BIN)/pip
	$(call install,codegraph)

$(VENV)/.test: $(VENV)/.product
	$(call install,$(TEST_EXTRAS))

$(VENV)/.lint: $(VENV)/.test
	$(call install,lint)

linkcheck: build ## Build the site, then check its links and anchors offline
	@$(MAKE) --no-print-directory linkcheck-site

# Web addresses are not fetched. Without --index-files, a folder with no page would pass.
.PHONY: linkcheck-site
linkcheck-site: $(VENV)/.test ## Check the links of a site already built in SITE
	$(BIN)/lychee --offline --no-progress --include-fragments --index-files index.html \
		--no-ignore --root-dir "$(abspath $(SITE))" "$(abspath $(SITE))/**/*.html"

.PHONY: agents
agents: tests/agents/node_modules/.installed ## Install the pinned agent programs that the tests drive

tests/agents/node_modules/.installed: tests/agents/package.json
	cd tests/agents && npm install --no-package-lock --no-audit --no-fund
	@touch $@

.PHONY: browser
browser: ## Install axe-core for the browser tests, which also need Chromium
	npm install --prefix tests/browser --no-package-lock --no-audit --no-fund --ignore-scripts --loglevel error
